import pytest
from pydantic import ValidationError

from codes.efit.code import Efit
from codes.efit.setup import EfitSetup
from tests.codes.efit.shots import small_setup


def code(**changes):
    return Efit(EfitSetup.model_validate(small_setup(**changes)))


def test_a_lists_source_is_filled_in_with_each_name_and_only_dispensable_channels_are_optional():
    source = {"expression": 'ptdata2("{name}", $SHOT)', "time_base": "fast"}
    efit = code(probes={"source": source, "channels": ["p1", {"name": "p2", "source": "\\other"}]})
    sources = efit.sources(efit.settings_model()())
    assert (sources["p1"].expression, sources["p1"].time_base) == ('ptdata2("p1", $SHOT)', "fast")
    assert (sources["p2"].expression, sources["p2"].time_base) == ("\\other", None)
    assert [name for name, source in sources.items() if not source.optional] == ["current", "field", "e1"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"probes": {"channels": ["L1"]}}, "used twice: l1"),
        ({"probes": {"source": None}}, "no source: p1"),
        ({"probes": {"pickup": {"f9": 1}}}, "no coil: f9"),
        ({"probes": {"drift_ms": [0, 1]}}, "without a separate offset_ms"),
        ({"probes": {"offset_ms": [1, 0]}}, "must end after"),
        ({"probes": {"channels": []}, "flux_loops": {"channels": []}}, "needs probes or flux_loops"),
        ({"namelist": {"in1": {"a = 1 /": 2}}}, "should match pattern"),
    ],
)
def test_a_setup_that_does_not_fit_together_is_refused(changes, cause):
    with pytest.raises(ValidationError, match=cause):
        code(**changes)


@pytest.mark.parametrize(
    "settings",
    [
        {"snap": "/etc/passwd"},
        {"drop_channels": ["e1"]},
        {"grid": 64},
        {"start_ms": 2, "stop_ms": 1},
        {"start_ms": 0, "stop_ms": 1e6, "step_ms": 1},
    ],
)
def test_settings_that_the_setup_cannot_run_are_refused(settings):
    with pytest.raises(ValidationError):
        code(snaps={"usual": "snap.dat"}).settings_model()(**settings)


def test_every_setting_has_a_title_and_help_for_the_form():
    properties = code(snaps={"usual": "a", "mse": "b"}).settings_model().model_json_schema()["properties"]
    assert all(field["title"] and field["description"] for field in properties.values())
    assert properties["snap"]["anyOf"][0]["enum"] == ["usual", "mse"]
    assert properties["step_ms"]["units"] == "ms"
