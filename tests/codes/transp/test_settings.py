import pytest
from pydantic import ValidationError

from codes.transp.code import Transp
from codes.transp.run_id import run_id
from codes.transp.setup import TranspSetup
from connectors.errors import PermanentError
from tests.codes.transp.shots import Run, setup_table, shot_signals


def model(**changes):
    return Transp(TranspSetup(**setup_table(**changes))).settings_model()


@pytest.fixture
def template(tmp_path):
    def write(text):
        (tmp_path / "template.DAT").write_text(text)
        return tmp_path / "template.DAT"

    return write


def test_every_setting_has_a_title_and_help_and_survives_json():
    assert all(field.title and field.description for field in model().model_fields.values())
    settings = model()(namelist={"nptcls": 10, "nlboot": False}, variables=["te"])
    assert model().model_validate_json(settings.model_dump_json()).model_dump() == settings.model_dump()


@pytest.mark.parametrize(
    "settings", [{"beams": ["other"]}, {"electron_density": []}, {"start_s": 2, "end_s": 1}]
)
def test_settings_that_the_set_up_cannot_run_are_refused(settings):
    with pytest.raises(ValidationError):
        model()(**settings)


def test_overrides_as_a_form_gives_them_reach_the_namelist():
    typed = {"nptcls": "8000", "TauPH (2)": "5e-2", "nlboot": ".FALSE.", "nalpha": "1", "RTCENA(2)": 99.5}
    namelist = Run(namelist=typed).namelist
    assert [namelist[name] for name in ("nptcls", "tauph", "rtcena")] == [8000, [0.03, 0.05], [120, 99.5]]
    assert (repr(namelist["nlboot"]), repr(namelist["nalpha"])) == ("False", "1")


@pytest.mark.parametrize(
    "override",
    [
        {"inputdir": "/etc"},
        {"inputdir": 5},
        {"extter": 1},
        {"pt_template": 1},
        {"comment": 1},
        {"nptcls": "1\nINPUTDIR='/etc'"},
        {"nptcls=1 inputdir": 1},
        {"nptcls": float("nan")},
        {"nptcls": True},
        {"tinit": 1.0},
        {"nshot": 1},
        {"nptcls": 1, "NPTCLS": 2},
    ],
)
def test_an_override_cannot_choose_a_file_or_contradict_the_inputs(override, template):
    with pytest.raises(ValidationError):
        model(template=template("comment='text' nptcls=5"))(namelist=override)


@pytest.mark.parametrize(
    ("text", "overrides"),
    [
        ("nlmdif=T", {}),
        ("ng=1", {"nlmdif": True}),
        ("nqmoda=4,1", {}),
        ("ng=1\n~update_time=1.0\nnlmdif=T", {}),
        ("lpredictive_mode=3", {}),
    ],
)
def test_windows_are_refused_where_the_run_evolves_its_own_state(text, overrides, template):
    settings = model(template=template(text))
    assert settings(namelist=overrides).windows == 1
    with pytest.raises(ValidationError, match="windows must be 1"):
        settings(windows=2, namelist=overrides)


def test_an_override_can_turn_current_evolution_off_for_windows(template):
    assert model(template=template("nlmdif=T"))(windows=2, namelist={"nlmdif": False}).windows == 2


@pytest.mark.parametrize(
    ("text", "message"), [("just words", "line 1"), ("nbeam=8", "NBEAM=8, and beams lists 2")]
)
def test_a_template_that_does_not_fit_is_refused_with_the_set_up(text, message, template):
    with pytest.raises(ValidationError, match=message):
        model(template=template(text))


def test_a_real_namelist_serves_as_the_template(data, tmp_path):
    run = Run(setup={"template": data / "transp/mitim_cmod/12345X01TR.DAT"}, end_s=0.5, impurity="Ne")
    namelist, files = run.namelist, run.plan.pieces[0].files
    assert (namelist["nteq_nrho"], namelist["xzimp"], namelist["inputdir"]) == (151, 10, "./")
    assert "xzimps" not in namelist
    named = {f"{namelist['pre' + key[3:]]}186610.{ext}" for key, ext in namelist.items() if key[:3] == "ext"}
    assert named == set(files) - {"186610A01TR.DAT"}
    result = run.result(tmp_path)
    assert result.quality["template_ufiles_left_out"] == ["GFD", "MRY", "RFP", "SAW", "VP2"]
    assert [sentence[:28] for sentence in result.shortfalls] == ["NLICRF is on in the template"]


def test_icrf_without_a_frequency_resonates_on_the_axis_and_says_so():
    signals = shot_signals()
    signals |= dict.fromkeys(("icrf.a", "icrf.b"), signals["beams.left"])
    run = Run(signals, {"icrf": {"a": "power", "b": {"power": "power", "frequency_mhz": 33}}})
    assert run.namelist["frqicha"] == pytest.approx([30.5e6, 33e6], rel=0.01)
    assert list(run.plan.notes["quality"]["assumed"]) == ["XZMINI", "AMINI", "FRMINI", "FRQICHA(1)"]


def test_a_stated_frequency_counts_for_its_own_antenna_only():
    signals = shot_signals()
    signals |= dict.fromkeys(("icrf.a", "icrf.b"), signals["beams.left"])
    run = Run(signals, {"icrf": {"a": "power", "b": "power"}}, end_s=0.5, namelist={"FRQICHA(2)": 33e6})
    assert run.namelist["frqicha"] == pytest.approx([30.5e6, 33e6], rel=0.01)
    assert list(run.plan.notes["quality"]["assumed"]) == ["XZMINI", "AMINI", "FRMINI", "FRQICHA(1)"]


def test_a_tangency_radius_in_the_template_counts_for_its_own_beam_only(template):
    aimed = {"power": "power", "energy_kev": 80, "tangency_radius_m": 1.2}
    unaimed = {"power": "power", "energy_kev": 80}
    path = template("RTCENA(2)=110.")
    model(template=path, beams={"a": aimed, "b": unaimed})
    with pytest.raises(ValidationError, match=r"beams\.a needs tangency_radius_m"):
        model(template=path, beams={"a": unaimed, "b": aimed})


@pytest.mark.parametrize("name", ["XZIMP", "AMINI"])
def test_an_ion_without_charge_or_mass_is_refused_by_name(name):
    signals = shot_signals()
    signals["icrf.a"] = signals["beams.left"]
    with pytest.raises(PermanentError, match=name):
        Run(signals, {"icrf": {"a": "power"}}, end_s=0.5, namelist={name: 0})


def test_a_lone_impurity_needs_no_share(template):
    run = Run(setup={"template": template("XZIMP=6. AIMP=12. DENSIM=0.")}, end_s=0.5)
    assert run.ufile("ZF2")[0] == pytest.approx(1.8)


def test_run_ids_count_through_the_alphabet_and_fit_a_ten_digit_shot():
    assert [run_id(12345, n) for n in (1, 99, 100, 2574)] == ["12345A01", "12345A99", "12345B01", "12345Z99"]
    with pytest.raises(PermanentError, match="all of TRANSP's run ids"):
        run_id(12345, 2575)
    run = Run(context={"shot": 1161006007, "take_numbers": lambda n: range(99, 99 + n)}, windows=2)
    assert [piece.labels["run_id"] for piece in run.plan.pieces] == ["106007A99", "106007B01"]
    assert run.namelist["nshot"] == 106007
