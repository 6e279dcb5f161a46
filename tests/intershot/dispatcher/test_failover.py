from datetime import timedelta

import pytest
from django.utils import timezone

from connectors.errors import TransientError
from intershot.dispatcher.failover import leave_late_sites
from intershot.dispatcher.loops import decide
from intershot.ledger.health import report
from intershot.ledger.models import Attempt, Run, Shot
from intershot.stages.release import release
from intershot.timing.history import forecast_for
from tests.ledgers import started
from tests.timings import record_run, under_way

pytestmark = pytest.mark.django_db
STAYED = [("near", "active")]
MOVED = [("near", "lost"), ("far", "active")]


def with_history(folder, *changes, near_s=100, far_s=100, far_runs=5):
    facility = started(folder, *changes)
    for shot in range(1, 6):
        record_run(facility, shot, {"queue": 2, "compute": near_s})
    for shot in range(11, 11 + far_runs):
        record_run(facility, shot, {"queue": 2, "compute": far_s}, site="far")
    return facility


def attempts_after_a_look(facility, run):
    leave_late_sites(facility)
    decide(facility)
    return list(run.attempts.values_list("site", "state"))


@pytest.mark.parametrize(
    ("history", "stage", "for_s", "expected"),
    [
        pytest.param({}, "queue", 600, MOVED, id="stuck in the queue"),
        pytest.param({}, "queue", 200, STAYED, id="slow, but still in time"),
        pytest.param({"far_s": 900}, "queue", 600, STAYED, id="as late elsewhere"),
        pytest.param({"far_runs": 4}, "queue", 600, STAYED, id="too little known of the other site"),
        pytest.param({"near_s": 1500}, "queue", 1, MOVED, id="always late here"),
        pytest.param({"near_s": 900}, "compute", 950, STAYED, id="about to finish"),
        pytest.param({}, "compute", 1090, MOVED, id="computing without end"),
    ],
)
def test_a_run_leaves_only_if_it_gains_a_pulse(tmp_path, history, stage, for_s, expected):
    facility = with_history(tmp_path, **history | ({"far_s": 50} if stage == "compute" else {}))
    assert attempts_after_a_look(facility, under_way(facility, 100, stage, for_s)) == expected


def test_a_run_moves_once_however_badly_the_next_site_does(tmp_path):
    facility = with_history(tmp_path)
    run = under_way(facility, 100, "queue", 600)
    assert attempts_after_a_look(facility, run) == MOVED
    assert "It would have been late" in run.attempts.first().reason
    long_ago = timezone.now() - timedelta(hours=1)
    run.attempts.filter(site="far").update(step=1, stage="queue", stage_at=long_ago)
    assert attempts_after_a_look(facility, run) == MOVED


def test_a_site_that_every_run_has_left_is_tried_again_in_time(tmp_path):
    facility = with_history(tmp_path, near_s=1500)
    Attempt.objects.update(ended_at=timezone.now() - timedelta(hours=2))
    assert attempts_after_a_look(facility, under_way(facility, 100, "queue", 1)) == STAYED


@pytest.mark.parametrize("obstacle", ["sick", "full", "backfill", "switched off"])
def test_a_late_run_stays_if_it_may_not_move(tmp_path, obstacle):
    tables = {
        "sites": {"far": {"max_runs": 1}},
        "analyses": {"first": {"leave_if_late": obstacle != "switched off"}},
    }
    facility = with_history(tmp_path, tables)
    run = under_way(facility, 100, "queue", 600)
    if obstacle == "sick":
        report("site far", TransientError("down"))
    if obstacle == "full":
        under_way(facility, 99, "compute", 1, site="far")
    Run.objects.filter(id=run.id).update(live=obstacle != "backfill")
    assert attempts_after_a_look(facility, run) == STAYED


def test_a_real_job_that_is_left_is_removed_and_the_other_site_gives_the_result(world):
    stuck_on_near = {"setup": {"before": "case $PWD in */near/*) sleep 600;; esac"}}
    facility = world.set_up({"analyses": {"first": stuck_on_near, "second": None}})
    for shot in range(1, 11):
        record_run(facility, shot, {"compute": 1}, site=("near", "far")[shot % 2])
    world.fire(100, 1, 2)
    first = world.perform(world.attempt(100), "stage_in")
    long_ago = timezone.now() - timedelta(seconds=700)
    Attempt.objects.filter(id=first.id).update(stage_at=long_ago)
    Shot.objects.filter(number=100).update(pulse_at=long_ago)

    leave_late_sites(facility)
    release(facility, first.id)
    run = world.complete(100)
    assert (run.state, run.publisher.site, world.read("FIRST", 100)) == ("succeeded", "far", [2, 4])
    assert world.remote_folders() == []
    assert forecast_for(facility, "first", "far", run.settings.values).runs == 6
