import pytest

from intershot.ledger.models import Run, Shot
from tests.ledgers import hear, run_of, started

pytestmark = pytest.mark.django_db


def test_a_repeated_phase_gives_one_run_of_each_analysis(tmp_path):
    facility = started(tmp_path)
    assert hear(facility, 100, "armed", "armed", "magnetics", "magnetics") == [True, False, True, False]
    assert sorted(Run.objects.values_list("analysis", "number")) == [("first", 1), ("second", 1)]


def test_any_later_phase_makes_up_for_a_missed_arming(tmp_path):
    facility = started(tmp_path)
    hear(facility, 100, "thomson", "armed")
    assert Run.objects.count() == 2


def test_an_analysis_that_is_off_gets_no_run(tmp_path):
    hear(started(tmp_path, {"analyses": {"second": {"enabled": False}}}), 100, "armed")
    assert [run.analysis for run in Run.objects.all()] == ["first"]


def test_data_dates_the_pulse_until_its_own_event_says_better(tmp_path):
    facility = started(tmp_path)
    hear(facility, 100, "magnetics", ago_s=5)
    by_data = Shot.objects.get().pulse_at
    hear(facility, 100, "pulse", ago_s=20)
    hear(facility, 100, "thomson")
    assert (by_data - Shot.objects.get().pulse_at).total_seconds() == pytest.approx(15, abs=2)


@pytest.mark.parametrize("again", ["armed", "magnetics"])
def test_an_aborted_shot_is_cancelled_and_can_be_armed_again(tmp_path, again):
    facility = started(tmp_path)
    hear(facility, 100, "armed", "abort", "abort", again)
    assert (run_of(100, number=1).state, run_of(100, number=1).reason) == (
        "cancelled",
        "The shot was aborted.",
    )
    assert (run_of(100).number, run_of(100).state, run_of(100).arming) == (2, "pending", 2)


def test_an_abort_of_an_unknown_shot_makes_no_run(tmp_path):
    hear(started(tmp_path), 100, "abort")
    assert not Run.objects.exists()
