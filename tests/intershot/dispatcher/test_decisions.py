from datetime import timedelta

import pytest
from django.utils import timezone

from connectors.errors import NeedsPersonError, TransientError
from intershot.dispatcher.loops import decide
from intershot.ledger import actions
from intershot.ledger.health import report
from intershot.ledger.models import Attempt, Health, Run
from intershot.ledger.readiness import Ready, Waiting, readiness
from intershot.stages.faults import AttemptLostError, settle
from intershot.stages.hold import Hold
from tests.ledgers import age, finish, hear, run_of, started

pytestmark = pytest.mark.django_db


def only_first(**table):
    return {"analyses": {"first": table, "second": None}}


def active(facility):
    decide(facility)
    return list(Attempt.objects.filter(state="active").values_list("run__shot", "run__analysis", "site"))


def lose(facility, run):
    settle(Hold(facility, run.attempts.get(state="active").id, "follow"), AttemptLostError("The node died."))


def order_of_service(facility):
    served = []
    while under_way := active(facility):
        [(shot, _, _)] = under_way
        served.append(shot)
        finish(run_of(shot))
    return served


def test_a_shot_is_admitted_at_its_arming_upstream_first(tmp_path):
    facility = started(tmp_path)
    hear(facility, 100, "armed")
    assert active(facility) == active(facility) == [(100, "first", "near"), (100, "second", "near")]


@pytest.mark.parametrize(
    ("backlog", "expected"), [("newest_first", [3, 2, 1]), ("in_order", [1, 2, 3]), ("supersede", [3, 2, 1])]
)
def test_the_backlog_follows_its_policy(tmp_path, backlog, expected):
    facility = started(tmp_path, only_first(max_runs=1, backlog=backlog))
    for shot in (1, 2, 3):
        hear(facility, shot, "magnetics")
    assert order_of_service(facility) == expected
    assert Run.objects.filter(live=False).count() == (2 if backlog == "supersede" else 0)


def test_a_pinned_shot_goes_first_and_backfills_last(tmp_path):
    facility = started(tmp_path, only_first(max_runs=1))
    actions.request_runs(facility, [50, 51, 52], [], "me")
    for shot in (1, 2):
        hear(facility, shot, "magnetics")
    actions.pin(52, "me")
    assert order_of_service(facility) == [52, 2, 1, 50, 51]


def test_backfills_leave_room_for_the_next_shot(tmp_path):
    facility = started(tmp_path, {"airflow": {"slots": 8}})
    actions.request_runs(facility, range(1, 30), [], "me")
    assert len(active(facility)) == 2
    hear(facility, 100, "armed")
    assert [each[:2] for each in active(facility)[2:]] == [(100, "first"), (100, "second")]


def test_a_full_site_overflows_to_the_next(tmp_path):
    facility = started(tmp_path, only_first(), {"sites": {name: {"max_runs": 1} for name in ("near", "far")}})
    for shot in (1, 2, 3):
        hear(facility, shot, "magnetics")
    assert active(facility) == [(3, "first", "near"), (2, "first", "far")]
    assert run_of(1).reason == "Other runs are ahead of it."


def test_a_waiting_run_never_keeps_out_the_run_that_it_waits_for(tmp_path):
    changes = {"sites": {"far": {"max_runs": 1}}, "analyses": {"second": {"sites": ["far"]}}}
    facility = started(tmp_path, changes)
    hear(facility, 1, "magnetics")
    decide(facility)
    lose(facility, run_of(1))
    assert active(facility) == [(1, "second", "far"), (1, "first", "far")]


def test_runs_avoid_a_sick_site_until_it_recovers(tmp_path):
    facility = started(tmp_path, only_first())
    report("site near", TransientError("down"))
    hear(facility, 1, "armed")
    assert active(facility) == [(1, "first", "far")]
    report("site near")
    hear(facility, 2, "armed")
    assert active(facility)[-1] == (2, "first", "near")


def test_a_run_with_no_site_waits_with_the_remedy_and_gives_up_in_the_end(tmp_path):
    facility = started(tmp_path, only_first(sites=["near"], give_up_s=100))
    report("site near", NeedsPersonError("The certificate has expired", "Renew it."))
    hear(facility, 1, "magnetics")
    assert active(facility) == []
    assert run_of(1).reason == "It waits for a site. near: The certificate has expired. Renew it."
    age(run_of(1), 200)
    Health.objects.update(since=timezone.now() - timedelta(seconds=200))
    decide(facility)
    assert run_of(1).state == "failed"


def test_lost_attempts_take_turns_on_the_sites_and_are_bounded(tmp_path):
    facility = started(tmp_path, only_first())
    hear(facility, 1, "magnetics")
    while active(facility):
        lose(facility, run_of(1))
    assert [attempt.site for attempt in run_of(1).attempts.all()] == ["near", "far"] * 3
    assert (run_of(1).state, run_of(1).reason) == ("failed", "6 attempts were lost. The last: The node died.")
    actions.retry(run_of(1), "me")
    assert active(facility) == [(1, "first", "near")]


def test_a_race_is_two_attempts_and_outlives_one(tmp_path):
    facility = started(tmp_path, only_first(race=True))
    hear(facility, 1, "armed")
    assert active(facility) == [(1, "first", "near"), (1, "first", "far")]
    settle(Hold(facility, Attempt.objects.first().id, "follow"), ValueError("garbage"))
    assert (run_of(1).state, active(facility)) == ("running", [(1, "first", "far")])


def test_a_paused_analysis_holds_its_runs_and_those_that_need_them(tmp_path):
    facility = started(tmp_path)
    actions.pause(facility, ["first"], "me")
    hear(facility, 1, "magnetics")
    assert active(facility) == []
    actions.pause(facility, [], "me", paused=False)
    assert len(active(facility)) == 2


@pytest.mark.parametrize("state", [Run.State.FAILED, Run.State.SKIPPED, Run.State.CANCELLED])
def test_an_upstream_run_without_a_result_ends_those_that_need_it(tmp_path, state):
    facility = started(tmp_path)
    hear(facility, 1, "magnetics")
    decide(facility)
    finish(run_of(1), state, "There was no plasma.")
    assert active(facility) == []
    assert run_of(1, "second").state == state
    assert run_of(1, "second").reason.startswith("It needs first, which ")
    assert run_of(1, "second").reason.endswith("There was no plasma.")


def test_a_retried_upstream_run_brings_back_those_that_need_it(tmp_path):
    facility = started(tmp_path)
    hear(facility, 1, "magnetics")
    finish(run_of(1), Run.State.FAILED)
    decide(facility)
    actions.retry(run_of(1), "me")
    finish(run_of(1))
    assert active(facility) == [(1, "second", "near")]
    assert readiness(facility, run_of(1, "second")).upstream == {"first": run_of(1).id}


def test_a_required_phase_is_awaited_for_a_bounded_time_and_still_used_when_late(tmp_path):
    facility = started(tmp_path, only_first(needs={"wait_s": 10}))
    hear(facility, 1, "pulse", ago_s=20)
    age(run_of(1), 20)
    assert active(facility) == []
    assert run_of(1).reason == "magnetics did not come within 10 s of the pulse."
    hear(facility, 1, "magnetics")
    assert active(facility) == [(1, "first", "near")]
    assert (run_of(1).number, run_of(1).origin) == (2, "late_input")


def test_an_armed_shot_is_awaited_until_the_machine_moves_on(tmp_path):
    facility = started(tmp_path, only_first(needs={"wait_s": 10}))
    hear(facility, 1, "armed", ago_s=20)
    age(run_of(1), 20)
    assert active(facility) == [(1, "first", "near")]
    hear(facility, 2, "armed")
    assert active(facility) == [(2, "first", "near")]
    assert (run_of(1).state, run_of(1).reason) == ("skipped", "The shot was armed but never fired.")


def test_any_one_of_several_phases_is_enough(tmp_path):
    facility = started(tmp_path, only_first(needs={"all_of": None, "any_of": ["magnetics", "thomson"]}))
    hear(facility, 1, "pulse")
    assert readiness(facility, run_of(1)) == Waiting(["magnetics", "thomson"])
    hear(facility, 1, "thomson")
    assert isinstance(readiness(facility, run_of(1)), Ready)


def test_an_optional_input_is_awaited_briefly_and_repeats_the_run_once_when_late(tmp_path):
    facility = started(tmp_path, only_first(needs={"optional": ["thomson"], "optional_wait_s": 10}))
    hear(facility, 1, "magnetics", ago_s=20)
    assert readiness(facility, run_of(1)) == Waiting(["thomson"])
    age(run_of(1), 20)
    assert readiness(facility, run_of(1)).without == ["thomson"]
    finish(run_of(1), Run.State.DEGRADED, went_without=["thomson"])
    assert active(facility) == []
    hear(facility, 1, "thomson")
    assert active(facility) == active(facility) == [(1, "first", "near")]
    assert readiness(facility, run_of(1)).without == []


def test_a_request_brings_the_upstream_result_that_it_lacks(tmp_path):
    facility = started(tmp_path)
    assert [run.analysis for run in actions.request_runs(facility, [7], ["second"], "me")] == [
        "first",
        "second",
    ]
    finish(run_of(7))
    assert [run.analysis for run in actions.request_runs(facility, [7], ["second"], "me")] == ["second"]


def test_runs_of_an_analysis_that_left_the_facility_file_are_ended(tmp_path):
    facility = started(tmp_path)
    hear(facility, 1, "armed")
    decide(facility)
    assert active(started(tmp_path, only_first())) == [(1, "first", "near")]
    assert run_of(1, "second").state == "cancelled"
