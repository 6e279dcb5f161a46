import numpy as np
import pytest

from codes.efit.formats.kfile import read_kfile
from codes.errors import FormatError, NothingToAnalyseError
from codes.namelist import as_list
from codes.protocol import Engine
from connectors.errors import NeedsPersonError, PermanentError
from connectors.signals import Missing, Signal
from tests.codes.efit.shots import (
    PULSE,
    TIME_MS,
    kfiles,
    measured_shot,
    prepare,
    small_setup,
    small_signals,
    waveform,
)

NOISE = np.random.default_rng(1).normal(size=len(TIME_MS))


def fit_at_500(setup=None, settings=None, **signals):
    """The k-file's groups and the notes, where the pulse is at 1.1 of its size."""
    _, plan = prepare(setup or small_setup(), small_signals(**signals), times_ms=[500], **settings or {})
    return kfiles(plan)["k186610.00500"], plan.notes


def snap(tmp_path, text):
    (tmp_path / "snap").write_text(text)
    return {"own": tmp_path / "snap"}


def test_measurements_reach_the_kfile_in_efits_units():
    seconds = Signal((TIME_MS / 1000).astype(np.float32), "s")
    setup = small_setup(f_coils={"scale": 58}, reference_flux="\\ref")
    groups, notes = fit_at_500(
        setup,
        current=Signal(-PULSE, "MA", (seconds,)),
        p1=waveform(1000 * PULSE, "G"),
        reference_flux=waveform(2 * np.pi * PULSE, "Wb"),
    )
    in1 = groups["in1"]
    assert (in1["ishot"], in1["itime"], in1["itimeu"], in1["rcentr"]) == (186610, 500, 0, 1.7)
    assert [in1[key] for key in ("plasma", "btor", "siref", "brsp", "ecurrt")] == pytest.approx(
        [-1.1e6, 2.2, 1.1, 58 * 1.1e4, 2.2e4]
    )
    assert in1["expmp2"] == pytest.approx([0.11, 0.22, 0.33])
    assert (in1["fwtmp2"], in1["fwtcur"], in1["fwtec"]) == ([1, 1, 1], 1, 0)
    assert notes["screened"] == {}


def test_offset_drift_and_pickup_are_removed_even_when_the_coil_is_on_before_the_shot():
    field = np.where(TIME_MS < 1100, 2.0, 0.0)
    trim = 3e3 * PULSE**2
    treatment = {"offset_ms": [-150, -50], "drift_ms": [1200, 1400], "pickup": {"field": 0.01, "c1": 1e-6}}
    setup = small_setup(
        probes={"channels": [{"name": "p1", **treatment}, "p2", "p3"]},
        pickup_coils={"source": "\\{name}", "channels": ["c1"]},
    )
    groups, _ = fit_at_500(
        setup,
        field=waveform(field, "T"),
        c1=waveform(trim / 1e3, "kA"),
        p1=waveform(0.1 * PULSE + 0.05 + 2e-5 * TIME_MS + 0.01 * field + 1e-6 * trim, "T"),
    )
    assert groups["in1"]["expmp2"][0] == pytest.approx(0.11)


@pytest.mark.parametrize(("average_ms", "spike"), [(5, 1), (10, 11 / 21), (1, 0), (0, 0)])
def test_the_window_reaches_as_far_each_way_as_the_settings_say(average_ms, spike):
    probe = waveform(0.1 * PULSE + 11 * (TIME_MS == 505), "T")
    groups, _ = fit_at_500(settings={"average_ms": average_ms}, p1=probe)
    assert groups["in1"]["expmp2"][0] == pytest.approx(0.11 + spike)


def test_a_sparse_waveform_is_interpolated_and_one_wild_sample_spoils_no_other_time():
    wild = np.where(TIME_MS == 100, 1e30, np.where(TIME_MS == 500, np.nan, 0.2 * PULSE))
    groups, _ = fit_at_500(p1=waveform([0, 1, 2], "T", [400, 497, 597]), p2=waveform(wild, "T"))
    assert groups["in1"]["expmp2"][:2] == pytest.approx([1.03, 0.22])


HOLED = np.abs(TIME_MS - 500) > 100


@pytest.mark.parametrize(
    ("probe", "cause"),
    [
        (Missing("node not found"), "node not found"),
        (waveform(0 * PULSE, "T"), "never changes"),
        (waveform(0 * PULSE + 0.3, "T"), "never changes"),
        (waveform(1e-5 * NOISE, "T"), "only noise"),
        (waveform(PULSE * (TIME_MS < 400), "T"), "exactly zero"),
        (waveform(np.minimum(PULSE, 0.9), "T"), "saturated"),
        (waveform(PULSE * np.nan, "T"), "NaN"),
        (waveform(PULSE[:500], "T", TIME_MS[:500]), "not recorded"),
        (waveform(PULSE[HOLED], "T", TIME_MS[HOLED]), "not recorded"),
        (waveform(PULSE, "V"), "'V' cannot be converted to T"),
        (waveform(PULSE, "T", TIME_MS[::-1]), "do not increase"),
        (waveform(PULSE[1:], "T"), "do not match"),
        (waveform([], "T", []), "no numbers"),
        (Signal(PULSE, "T"), "no time axis"),
        (Signal(PULSE, "T", (Signal(TIME_MS),)), "axis_units"),
    ],
)
def test_a_faulty_probe_loses_its_weight_and_is_named(probe, cause):
    groups, notes = fit_at_500(p2=probe)
    assert groups["in1"]["fwtmp2"] == [1, 0, 1]
    assert np.isfinite(groups["in1"]["expmp2"]).all()
    assert list(notes["screened"]) == ["p2"]
    assert cause in notes["screened"]["p2"]


def test_a_probe_is_left_out_only_while_it_is_faulty():
    probe = waveform(np.where((TIME_MS > 350) & (TIME_MS < 550), np.nan, PULSE), "T")
    _, plan = prepare(small_setup(), small_signals(p1=probe), start_ms=300, stop_ms=600, step_ms=100)
    assert [groups["in1"]["fwtmp2"][0] for groups in kfiles(plan).values()] == [1, 0, 0, 1]
    assert plan.notes["screened"]["p1"].endswith("at 400 to 500 ms")


def test_an_idle_coil_and_the_reference_loop_may_read_zero():
    groups, notes = fit_at_500(
        small_setup(reference_flux="\\ref"),
        f1=waveform(0 * PULSE, "A"),
        l1=waveform(0 * PULSE, "Wb"),
        reference_flux=waveform(PULSE, "Wb"),
    )
    assert (groups["in1"]["fwtsi"], groups["in1"]["fwtfc"], notes["screened"]) == ([1, 1], 1, {})


@pytest.mark.parametrize(
    ("signals", "cause"),
    [
        (dict.fromkeys(["p1", "p2", "p3"], waveform(PULSE, "")), "Most probes and loops .* No units"),
        ({"e1": waveform(PULSE * np.nan, "A")}, "e1 is needed"),
        ({"current": waveform(PULSE, "V")}, "plasma current cannot be used"),
    ],
)
def test_a_run_without_what_a_fit_needs_fails_with_the_cause(signals, cause):
    with pytest.raises(PermanentError, match=cause):
        fit_at_500(**signals)


def test_slices_without_plasma_are_skipped():
    _, plan = prepare(small_setup(), small_signals(), step_ms=100, least_current_ka=700)
    assert plan.notes["times_us"] == list(range(200_000, 800_001, 100_000))
    with pytest.raises(NothingToAnalyseError, match="not above 80 kA"):
        prepare(small_setup(), small_signals(current=waveform(1e3 * NOISE, "A")))


def test_a_current_record_that_ends_during_the_plasma_is_not_taken_for_its_end():
    current = waveform(1e6 * PULSE[:750], "A", TIME_MS[:750])
    _, plan = prepare(small_setup(), small_signals(current=current), times_ms=[500, 600])
    assert list(plan.notes["refused"].values()) == [[600_000]]


def test_times_are_sorted_and_named_as_efit_names_them():
    _, plan = prepare(small_setup(), small_signals(), times_ms=[500.25, 400.995, 401, 300])
    assert list(kfiles(plan)) == ["k186610.00300", "k186610.00401", "k186610.00500_250"]


def test_weights_come_from_the_setup_unless_the_snap_file_or_the_settings_turn_them_off(tmp_path):
    setup = small_setup(
        probes={"bit": 1e-4, "channels": [{"name": "p1", "weight": 3}, {"name": "p2", "weight": 3}, "p3"]},
        snaps=snap(tmp_path, "&efitin fwtmp2 = 2, 0, 2, 2 psibit = 2*0.5 /"),
    )
    groups, notes = fit_at_500(setup, {"drop_channels": ["l2"]})
    assert [groups["in1"][key] for key in ("fwtmp2", "fwtsi", "bitmpi", "psibit")] == [
        [3, 0, 2],
        [1, 0],
        [1e-4] * 3,
        [0.5] * 2,
    ]
    assert notes["dropped"] == ["l2"]


def test_a_real_snap_files_keys_go_to_the_groups_that_efit_reads(data):
    setup = small_setup(
        snaps={"mse": data / "efit/snap/efit_snap.dat_EFIT02"}, namelist={"IN1": {"RELAX": 0.7}}
    )
    groups, notes = fit_at_500(setup)
    assert (groups["inwant"]["fitdelz"], groups["in1"]["relax"], groups["in1"]["iout"]) == (True, 0.7, 4)
    assert sum(groups["ins"]["fwtgam"]) == 15
    assert not {"write_kfile", "iavev", "fitdelz"} & groups["in1"].keys()
    assert "asks for MSE" in notes["shortfalls"][0]


def test_a_chosen_basis_is_not_overridden_by_the_snap_files_preset(data):
    setup = small_setup(snaps={"magnetics": data / "efit/snap/efit_snap.dat_EFIT01"})
    in1 = fit_at_500(setup, {"ffprime_terms": 4, "zero_edge_pprime": True})[0]["in1"]
    assert [in1[key] for key in ("icprof", "kppcur", "kffcur", "pcurbd", "fcurbd")] == [0, 2, 4, 1, 0]
    assert in1["cgama"] == [0.1] * 4


def test_a_snap_file_that_is_absent_or_wrong_is_named(tmp_path):
    with pytest.raises(NeedsPersonError, match="gone cannot be read"):
        fit_at_500(small_setup(snaps={"own": tmp_path / "gone"}))
    with pytest.raises(FormatError, match="not a snap file"):
        fit_at_500(small_setup(snaps=snap(tmp_path, "notes")))
    with pytest.raises(FormatError, match="cut off"):
        fit_at_500(small_setup(snaps=snap(tmp_path, "&efitin kffcur = 3")))


def test_a_namelist_signal_that_is_text_is_refused_by_name():
    setup = small_setup(namelist_signals={"in1": {"dflux": {"expression": "d", "axes": 0}}})
    with pytest.raises(PermanentError, match=r"in1\.dflux cannot be used\. It holds no numbers"):
        fit_at_500(setup, **{"in1.dflux": Signal(np.array("none"))})


def test_namelist_signals_give_each_slice_its_own_weights_and_constraints():
    times = Signal(np.array([0.4, 0.5]), "s")
    setup = small_setup(
        namelist={"ins": {"fwtgam": [1, 1]}},
        namelist_signals={
            "in1": {"fwtmp2": {"expression": "w", "axes": 2}, "kffcur": "k"},
            "ins": {"tgamma": "t"},
        },
    )
    signals = {
        "in1.fwtmp2": Signal(np.array([[1.0, 0, 1], [2, 1, 0]]), "", (Signal(np.arange(3)), times)),
        "in1.kffcur": Signal(np.array([2, 3]), "", (times,)),
        "ins.tgamma": Signal(np.array([[0.1, 0.2], [0.3, 0.4]]), "", (times,)),
    }
    _, plan = prepare(setup, small_signals(**signals), times_ms=[400, 500])
    first, second = kfiles(plan).values()
    assert (first["in1"]["fwtmp2"], second["in1"]["fwtmp2"]) == ([1, 0, 1], [2, 1, 0])
    assert repr(second["in1"]["kffcur"]) == "3"
    assert second["ins"] == {"fwtgam": [1, 1], "tgamma": [0.2, 0.4]}
    assert plan.notes["shortfalls"] == []


@pytest.mark.parametrize("folder", ["diiid_186610_magnetics", "diiid_186610_mse", "nstxu_204202_efit01"])
def test_real_kfiles_come_back_from_their_waveforms(data, folder):
    setup, signals, times_ms = measured_shot(data / "efit" / folder)
    engine = Engine(name="EFIT", command=("efit",), environment={"link_efit": "/tables"})
    _, plan = prepare(setup, signals, engine, times_ms=times_ms)
    theirs = read_kfile(setup["snaps"]["own"].read_bytes())
    ours = next(iter(kfiles(plan).values()))
    assert plan.notes["screened"] == {}
    assert "table_dir" not in ours["in1"]
    ours_to_set = {"ishot", "iout", "iaveus", "kinput", "table_dir", "input_dir", "store_dir"}
    for group in theirs.keys() - {"efitin"}:
        for key in theirs[group].keys() - ours_to_set:
            size = len(setup["f_coils"]["channels"]) if key == "brsp" else None
            expected = as_list(theirs[group][key])[:size]
            found = as_list(ours[group][key])
            assert found == expected or found == pytest.approx(expected, 1e-9), key
