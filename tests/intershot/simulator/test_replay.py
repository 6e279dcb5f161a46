import shutil
import tomllib

import numpy as np
import pytest
import tomli_w

from codes.efit.formats.afile import read_afile
from codes.efit.formats.gfile import read_gfile
from codes.efit.formats.kfile import read_kfile, write_kfile
from codes.efit.inputs import KEYS
from codes.namelist import array
from connectors.errors import PermanentError
from intershot.simulator.replay import Replay
from tests.chain import analyse, open_engine, prepare
from tests.intershot.simulator.errors import equilibrium_errors

NOT_OF_THE_FIT = {"iavem", "iaveus", "iout", "kinput", "efitversion"}


@pytest.fixture
def magnetics(data):
    return data / "efit" / "diiid_186610_magnetics"


@pytest.fixture
def tables(data):
    return data / "efit" / "machines" / "DIII-D"


@pytest.fixture
def write(magnetics, tmp_path):
    """Puts an edited copy of a real k-file into `tmp_path`. A key that is given None is removed."""

    def write(name, inwant=None, **in1):
        groups = read_kfile((magnetics / "k186610.02400").read_bytes())
        groups["in1"] = {key: value for key, value in (groups["in1"] | in1).items() if value is not None}
        groups["inwant"] |= inwant or {}
        (tmp_path / name).write_bytes(write_kfile(groups))

    return write


def remade_kfiles(replay, folder):
    replay.install(folder)
    table = tomllib.loads(tomli_w.dumps(replay.analyses(folder)))["efit01"]
    (shot,) = replay.shot_numbers()
    nodes = replay.data(shot)["magnetics"]
    assert set(nodes) == set(replay.tree_model().nodes)
    _, plan = prepare(table, nodes, open_engine("efit"), shot)
    return {
        name: read_kfile(text)
        for piece in plan.pieces
        for name, text in piece.files.items()
        if name[0] == "k"
    }


def assert_carried_over(folder, tables, tmp_path):
    remade = remade_kfiles(Replay(folder, tables), tmp_path / "installed")
    originals = [read_kfile(path.read_bytes()) for path in sorted(folder.glob("k*"))]
    for original, copy in zip(originals, remade.values(), strict=True):
        original.pop("efitin", None)
        per_channel = {key for keys in KEYS.values() for key in (keys.values, keys.weights, keys.bits) if key}
        for key in per_channel:
            assert array(copy["in1"], key, 200) == pytest.approx(
                array(original["in1"], key, 200), rel=1e-9
            ), key
        for group, values in original.items():
            for key in values.keys() - per_channel - NOT_OF_THE_FIT:
                assert copy[group][key] == values[key] or np.allclose(
                    copy[group][key], values[key], 1e-9, 0
                ), key
    return remade


def test_diiid_comes_out_as_efit_had_it(magnetics, tables, tmp_path):
    replay = Replay(magnetics, tables)
    result = analyse(replay, 186610, "efit01", tmp_path)
    gfiles = [read_gfile(path.read_bytes()) for path in sorted(magnetics.glob("g*"))]
    afiles = [read_afile(path.read_bytes()) for path in sorted(magnetics.glob("a*"))]
    errors = equilibrium_errors(
        result.nodes,
        [(g.rmaxis, g.zmaxis) for g in gfiles],
        [np.column_stack([g.rbbbs, g.zbbbs]) for g in gfiles],
        **{name: np.array([a.scalars[name] for a in afiles]) for name in ("q95", "li")},
    )
    assert (replay.name, list(replay.analyses(tmp_path))) == ("DIII-D", ["efit01"])
    assert not result.shortfalls
    assert result.nodes[".RESULTS.GEQDSK:GTIME"].data.tolist() == [2400, 2500, 2600, 2700]
    for name, most in {"axis_mm": 2, "boundary_mm": 2, "q95": 1, "li": 2}.items():
        assert errors[name].max() < most, name


@pytest.mark.parametrize(
    ("folder", "machine"),
    [
        ("diiid_186610_magnetics", "DIII-D"),
        ("diiid_186610_kinetic", "DIII-D"),
        ("edited_runs", "DIII-D"),
        ("nstxu_204202_efit01", "NSTX"),
    ],
)
def test_real_kfiles_are_made_again_with_every_value(data, folder, machine, tmp_path):
    assert_carried_over(data / "efit" / folder, data / "efit" / "machines" / machine, tmp_path)


def test_weights_bases_and_signs_may_change_between_slices_under_a_millisecond_apart(write, tables, tmp_path):
    write("k186610.02400")
    write("k186610.02400_250", itimeu=250, fwtmp2=[0.5] * 20, kffcur=2, btor=-1.6, fwtcur=0, bitip=7)
    write("k186610.02400_500", itimeu=500, fwtfc=None, rcentr=1.7, inwant={"relaxdz": 0.5})
    remade = assert_carried_over(tmp_path, tables, tmp_path)
    assert list(remade) == ["k186610.02400", "k186610.02400_250", "k186610.02400_500"]


def test_readings_that_copies_of_a_file_repeat_stay_in_the_fit(write, tables, tmp_path):
    write("k186610.02400")
    write("k186610.02500", itime=2500, plasma=1.28e6)
    assert_carried_over(tmp_path, tables, tmp_path)


def test_weights_that_no_file_gives_stay_off(write, tables, tmp_path):
    write("k186610.02400", fwtsi=None, fwtcur=None)
    assert_carried_over(tmp_path, tables, tmp_path)


def test_coil_currents_in_amperes_become_ampere_turns(write, tables, tmp_path):
    write("k186610.02400", brsptu=[10.0] * 18)
    (kfile,) = remade_kfiles(Replay(tmp_path, tables), tmp_path / "installed").values()
    assert kfile["in1"]["brsp"][0] == 580


def test_windows_line_ends_and_other_files_change_nothing(magnetics, tables, tmp_path):
    for path in magnetics.glob("k*"):
        (tmp_path / path.name).write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    for name in ("k186610.02400.bak", "k186610.02400~", "kinetic notes.txt", "._k186610.02400"):
        (tmp_path / name).write_text("old")
    expected = remade_kfiles(Replay(magnetics, tables), tmp_path / "clean")
    assert remade_kfiles(Replay(tmp_path, tables), tmp_path / "saved") == expected


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"ishot": 186611}, r"several shots \(186610, 186611\)"),
        ({"itime": 2400}, "k186610.02400 and k186610.02500 are both for 2400 ms"),
        ({"fitsiref": False}, "differ in FITSIREF of &IN1"),
        ({"errsil": 0.01}, "differ in ERRSIL of &IN1"),
        ({"plasma": None}, "k186610.02500 gives no PLASMA"),
        ({"ishot": 0}, "k186610.02500 needs a shot number"),
        ({"coils": "many"}, "^k186610.02500: COILS must be numbers"),
    ],
)
def test_kfiles_that_are_not_one_analysis_are_refused(write, tables, tmp_path, second, cause):
    write("k186610.02400")
    write("k186610.02500", **{"itime": 2500} | second)
    with pytest.raises(PermanentError, match=cause):
        Replay(tmp_path, tables)


def test_a_cut_off_kfile_is_named(magnetics, tables, tmp_path):
    (tmp_path / "k186610.02400").write_bytes((magnetics / "k186610.02400").read_bytes()[:5000])
    with pytest.raises(PermanentError, match=r"k186610\.02400: .* cut off"):
        Replay(tmp_path, tables)


def test_a_folder_that_is_empty_or_absent_is_refused(tables, tmp_path):
    with pytest.raises(PermanentError, match="holds no k-files"):
        Replay(tmp_path, tables)
    with pytest.raises(PermanentError, match="absent: No such file"):
        Replay(tmp_path / "absent", tables)


def test_another_machines_tables_are_refused(magnetics, tables):
    with pytest.raises(PermanentError, match=r"has 78 probes, but k186610\.02400 gives 76"):
        Replay(magnetics, tables.with_name("MAST"))


def test_incomplete_tables_are_refused(magnetics, tables, tmp_path):
    with pytest.raises(PermanentError, match=r"no green/<first shot>/mhdin\.dat for shot 186610"):
        Replay(magnetics, tmp_path)
    geometry = tmp_path / "green" / "0" / "mhdin.dat"
    geometry.parent.mkdir(parents=True)
    geometry.write_text("no namelist")
    with pytest.raises(PermanentError, match=r"cannot be used: mhdin\.dat"):
        Replay(magnetics, tmp_path)
    shutil.copyfile(tables / "green" / "181292" / "mhdin.dat", geometry)
    with pytest.raises(PermanentError, match=r"lim\.dat cannot be read"):
        Replay(magnetics, tmp_path)
