import json
from dataclasses import replace

import numpy as np
import pytest

from codes.protocol import PieceOutput
from connectors.errors import PermanentError
from connectors.signals import Missing, Signal
from tests.codes.efit.shots import measured_shot, parse, prepare

G, A = ".RESULTS.GEQDSK", ".RESULTS.AEQDSK"


@pytest.fixture
def files(data):
    """What EFIT wrote for DIII-D's four slices."""
    return {path.name: path.read_bytes() for path in (data / "efit/diiid_186610_magnetics").glob("[agm]*")}


@pytest.fixture
def assemble(data):
    setup, signals, times_ms = measured_shot(data / "efit/diiid_186610_magnetics")
    signals["expmp20"] = Missing("no data")
    code, plan = prepare(setup, signals, times_ms=times_ms, drop_channels=["coils3"])

    def assemble(files, log="", exit_status=0):
        parsed = {
            name: parse(code, name, file) if isinstance(file, bytes) else file for name, file in files.items()
        }
        result = code.assemble(plan.notes, {plan.pieces[0].name: PieceOutput(exit_status, log, parsed)})
        assert result.nodes.keys() <= code.tree_model().nodes.keys()
        json.dumps(result.quality, allow_nan=False)
        return result

    assemble.parse = code.parse
    return assemble


def without(files, time):
    return {name: content for name, content in files.items() if time not in name}


def test_efits_files_become_the_standard_tree(assemble, files):
    result = assemble(files)
    assert (result.engine, result.engine_version, result.shortfalls) == ("EFIT", "03/16/2022", [])
    for path, first, units in [
        (f"{G}:GTIME", 2400, "ms"),
        (f"{G}:RMAXIS", 1.74568393, "m"),
        (f"{A}:AMINOR", 56.3609271, "cm"),
        (f"{A}:VOLUME", 17.7997966, "m^3"),
        (f"{A}:RXPT1", 1.23327483, "m"),
        (f"{A}:TRITOP", 0.746080704, "1"),
        (f"{A}:Q95", 2.94402234, "1"),
        (f"{A}:BETAN", 0.41622 * 0.56361 * 1.63794 * 169.55 / 172.912 / 1.26558, "1"),
        (".MEASUREMENTS:PLASMA", 1271193.125, "A"),
    ]:
        assert (result.nodes[path].data[0], result.nodes[path].units) == (pytest.approx(first, 1e-4), units)

    psirz = result.nodes[f"{G}:PSIRZ"]
    r, z, _ = (axis.data for axis in psirz.axes)
    row, column = np.unravel_index(psirz.data[0, 16:48, 16:48].argmin(), (32, 32))
    assert (r[16 + column], z[16 + row]) == pytest.approx((1.746, -0.032), abs=0.03)
    assert ((result.nodes[f"{G}:RBBBS"].data > 0).sum(axis=1) == result.nodes[f"{G}:NBBBS"].data).all()


def test_every_signal_has_units_and_axes_that_match_its_shape(assemble, files):
    for path, node in assemble(files).nodes.items():
        assert len(path.rpartition(":")[2]) <= 12
        if isinstance(node, Signal):
            assert node.units
            assert not node.axes or node.data.shape == tuple(len(axis.data) for axis in node.axes[::-1])


def test_channels_that_were_left_out_are_named_in_the_summary_and_the_tree(assemble, files):
    result = assemble(files)
    assert (
        result.nodes[".QUALITY:DROPPED"] == list(result.quality["dropped_channels"]) == ["coils3", "expmp20"]
    )
    assert "no data" in result.nodes[".QUALITY:DROPPED_WHY"][1]


@pytest.mark.parametrize(
    ("log", "cause"), [("flip", "contour points are too far"), ("probe", "not inside vessel")]
)
def test_a_failed_slice_is_a_shortfall_with_its_time_and_the_logs_cause(assemble, files, data, log, cause):
    result = assemble(without(files, "2400"), (data / f"efit/edited_runs/failures/{log}.log").read_text())
    [shortfall] = result.shortfalls
    assert "1 of 4 slices, at 2400 ms" in shortfall
    assert cause in shortfall
    assert result.nodes[f"{G}:GTIME"].data.tolist() == [2500, 2600, 2700]
    assert result.nodes[".QUALITY:FAILED_TIME"].data.tolist() == [2400]


@pytest.mark.parametrize(
    ("log", "status", "cause"),
    [
        ("badkey", 0, "Invalid line in namelist in1: BOGUS"),
        ("missing", 0, "Could not find file"),
        ("nogrid", 0, "Must specify grid"),
        ("notable", 2, "status 2 .* Cannot open file 'link/green/181292/ec3333.ddd'"),
    ],
)
def test_a_run_in_which_every_slice_fails_is_an_error_with_the_cause(assemble, data, log, status, cause):
    with pytest.raises(PermanentError, match=f"2400 to 2700 ms.*{cause}"):
        assemble({}, (data / f"efit/edited_runs/failures/{log}.log").read_text(), status)


def test_files_that_are_cut_off_hold_nan_or_did_not_converge_are_not_published(assemble, files):
    files["g186610.02400"] = files["g186610.02400"][:30_000]
    g, a = (assemble.parse(name, files[name]) for name in ("g186610.02500", "a186610.02600"))
    files["g186610.02500"] = replace(g, psirz=g.psirz * np.nan)
    files["a186610.02600"] = replace(a, scalars=a.scalars | {"error": 0.3})
    result = assemble(files)
    assert result.nodes[f"{A}:ATIME"].data.tolist() == [2700]
    causes = result.nodes[".QUALITY:FAILED_CAUSE"]
    assert all(word in cause for word, cause in zip(["cut off", "NaN", "converge"], causes, strict=True))


def test_a_poor_fit_or_a_lost_mfile_is_kept_but_degrades_the_run(assemble, files):
    a = assemble.parse("a", files["a186610.02600"])
    files["a186610.02600"] = replace(a, scalars=a.scalars | {"chisq": 5000})
    del files["m186610.02400"]
    result = assemble(files)
    assert result.quality["slices"] == 4
    assert [shortfall.split()[-2] for shortfall in result.shortfalls] == ["2600", "2400"]
    assert result.nodes[".MEASUREMENTS:MTIME"].data.tolist() == [2500, 2600, 2700]


def test_the_open_engine_never_passes_as_efit(assemble, files):
    by_log = assemble(files, "intershot-equilibrium 0.1.0\n")
    assert (by_log.engine, by_log.engine_version) == ("intershot-equilibrium", "0.1.0")
    files["g186610.02400"] = files["g186610.02400"].replace(b"  EFITD  ", b"INTERSHOT", 1)
    assert assemble(files).engine == "intershot-equilibrium"
