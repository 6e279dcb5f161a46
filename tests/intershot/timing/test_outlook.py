from datetime import timedelta

import pytest
from django.utils import timezone

from connectors.errors import PermanentError
from intershot.ledger.actions import pause
from intershot.stages.hold import Hold
from intershot.timing.outlook import live_runs, next_run
from tests.doubler import Doubler
from tests.ledgers import started
from tests.timings import record_run, under_way

pytestmark = pytest.mark.django_db


def with_history(folder, compute_s=130, runs=5, **more):
    facility = started(folder)
    for shot in range(1, runs + 1):
        record_run(facility, shot, {"ship": 4, "queue": 2, "compute": compute_s, "write_back": 4}, **more)
    return facility


def test_the_next_run_is_forecast_on_each_site_that_has_a_history(tmp_path):
    near, far = next_run(with_history(tmp_path), "first")
    assert near.text == "about 140 s, in time (140 to 140 s, from 5 runs)"
    assert (far.verdict, far.median_s, far.text) == ("unknown", None, "no forecast: no history yet")


@pytest.mark.parametrize(("live", "median_s"), [(5, 140), (0, 900)])
def test_a_backfill_counts_only_for_want_of_live_runs(tmp_path, live, median_s):
    facility = with_history(tmp_path, runs=live)
    for shot in range(101, 111):
        record_run(facility, shot, {"compute": 900}, origin="request")
    assert next_run(facility, "first")[0].median_s == pytest.approx(median_s)


def test_the_wait_for_inputs_counts_against_the_cycle(tmp_path):
    assert "140 s, 1 pulse behind" in next_run(with_history(tmp_path, inputs_s=1100), "first")[0].text


def test_other_settings_are_forecast_by_their_work(tmp_path, monkeypatch):
    monkeypatch.setattr(Doubler, "work_ratio", lambda _, new, earlier, quality: new.factor / earlier.factor)
    facility = with_history(tmp_path)
    near, _ = next_run(facility, "first", {"factor": 40})
    assert (near.median_s, near.verdict) == (pytest.approx(138 * 20 + 2), "late")
    with pytest.raises(PermanentError, match="factor"):
        next_run(facility, "first", {"factor": 0})


@pytest.mark.parametrize(
    ("stage", "for_s", "pulse_ago_s", "left_s", "verdict"),
    [
        ("wait", 0, 3, 147, "in time"),
        ("fetch", 1, 11, 139, "in time"),
        ("compute", 100, 120, 34, "in time"),
        ("compute", 100, 1180, 34, "late"),
        ("queue", 202, 220, 334, "may be late"),
        ("queue", 602, 620, 734, "late"),
    ],
)
def test_a_live_run_is_warned_of_before_it_misses(tmp_path, stage, for_s, pulse_ago_s, left_s, verdict):
    facility = with_history(tmp_path)
    run = under_way(facility, 100, stage, for_s, pulse_ago_s=pulse_ago_s)
    outlook = live_runs(facility)[run.id]
    assert abs(outlook.expected_at - timezone.now() - timedelta(seconds=left_s)) < timedelta(seconds=3)
    assert outlook.verdict == verdict
    assert outlook.due_at > timezone.now()


def test_a_run_is_not_expected_before_the_one_that_it_needs(tmp_path):
    facility = with_history(tmp_path, analysis="second")
    for shot in range(1, 6):
        record_run(facility, shot, {"compute": 1100})
    second = under_way(facility, 100, "wait", 0, analysis="second")
    first = under_way(facility, 100, "compute", 10)
    outlooks = live_runs(facility)
    assert (outlooks[first.id].verdict, outlooks[second.id].verdict) == ("in time", "late")


def test_a_run_that_a_pause_holds_up_is_promised_for_no_time(tmp_path):
    facility = with_history(tmp_path)
    for shot in range(1, 6):
        record_run(facility, shot, {"compute": 10}, analysis="second")
    fetched = under_way(facility, 99, "compute", 10)
    held = [under_way(facility, 100, "wait", 0, analysis=name).id for name in ("first", "second")]
    pause(facility, ["first"], "me")
    outlooks = live_runs(facility)
    assert [outlooks[run_id].text for run_id in held] == ["no forecast: first is paused"] * 2
    assert outlooks[fetched.id].verdict == "in time"


def test_with_no_history_a_live_run_says_so(tmp_path):
    facility = started(tmp_path)
    run = under_way(facility, 100, "queue", 5)
    outlook = live_runs(facility)[run.id]
    assert (outlook.expected_at, outlook.verdict, outlook.text) == (
        None,
        "unknown",
        "no forecast: no history yet",
    )


def test_an_attempt_notes_when_it_enters_a_stage(tmp_path):
    facility = started(tmp_path)
    attempt = under_way(facility, 100, "queue", 500).attempts.get()
    hold = Hold(facility, attempt.id, "follow")
    hold.update(stage="queue")
    assert hold.attempt.stage_at == attempt.stage_at
    hold.update(stage="compute")
    assert (hold.attempt.stage_at - attempt.stage_at).total_seconds() >= 500
