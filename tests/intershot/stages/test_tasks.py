"""An attempt's tasks against a real sshd and an MDSplus server."""

import json
from concurrent.futures import ThreadPoolExecutor
from select import select
from zipfile import ZipFile

import psutil
import pytest
from django.db import connection

from connectors.mdsplus import trees
from connectors.mdsplus.events import UdpEvents
from connectors.mdsplus.leftovers import Files
from connectors.mdsplus.results import is_complete
from connectors.mdsplus.trees import create_pulse
from intershot.ledger import actions
from intershot.ledger.health import sick_sites
from intershot.ledger.models import Attempt, Health
from intershot.ledger.versions import add_version
from intershot.local.process import lives
from intershot.result_trees import create_result_trees
from intershot.stages import write_back
from intershot.stages.hold import Hold, ShutOutError
from intershot.stages.pulses import take_numbers
from intershot.stages.release import release
from intershot.stages.spool import Spool
from tests.demo import eventually
from tests.facilities import make_facility
from tests.ledgers import hear, run_of
from tests.world import current

FIRST_OF_RANGE = 2_000_000_000


def first(**table):
    return {"analyses": {"first": table}}


@pytest.fixture
def background(world):
    """Calls a function in another thread, as another Airflow task would."""

    def call(function, *arguments):
        try:
            return function(*arguments)
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        yield lambda *what: pool.submit(call, *what)
        Attempt.objects.update(state="cancelled")


def test_follow_may_start_before_the_job_is_launched(world, background):
    world.set_up()
    world.fire(100, 1, 2, 3)
    attempt = world.attempt(100)
    following = background(world.perform, attempt, "follow")
    eventually(Attempt.objects.filter(tokens__has_key="follow").exists)
    world.perform(attempt, "stage_in", "write_back")
    following.result()
    assert world.read("FIRST", 100) == [2, 4, 6]


def test_a_shot_goes_from_its_signals_to_an_announced_result(world):
    world.set_up()
    world.fire(100, 1, 2, 3)
    with UdpEvents(["FIRST_DONE"], "127.0.0.1", world.event_port) as events:
        run = world.complete(100)
        assert select([events], [], [], 30)[0]
        assert events.receive()[0].shots[0] == 100
    assert (run.state, run.pulse, run.engine) == ("succeeded", 100, "awk")
    assert world.read("FIRST", 100) == [2, 4, 6]
    assert is_complete(world.mdsplus, "FIRST", 100)
    assert world.read("INTERSHOT", 100, ":FIRST") == 100
    assert {"fetch", "prepare", "ship", "compute", "collect", "write_back"} <= {
        span.stage for span in run.publisher.spans.all()
    }
    assert sum(run.shares.values()) == pytest.approx(run.turnaround_s)
    assert world.remote_folders() == []

    assert world.complete(100, "second").state == "succeeded"
    assert world.read("SECOND", 100) == [4, 8, 12]


def test_a_rerun_takes_a_new_pulse_and_becomes_current(world):
    facility = world.set_up()
    world.fire(100, 1)
    world.complete(100)
    actions.request_runs(facility, [100], ["first"], "me", {"factor": 5})
    assert world.complete(100).pulse == FIRST_OF_RANGE
    assert (world.read("FIRST", 100), world.read("FIRST", FIRST_OF_RANGE)) == ([2], [5])
    assert world.read("INTERSHOT", 100, ":FIRST") == FIRST_OF_RANGE
    settings = json.loads(world.mdsplus.read_text("FIRST", FIRST_OF_RANGE, "\\TOP.INTERSHOT:SETTINGS"))
    assert settings["values"] == {"factor": 5}
    world.fire(101, 1)
    assert world.read("FIRST", world.complete(101).pulse) == [2]


def test_data_that_someone_else_wrote_is_left_alone(world):
    world.set_up()
    for pulse in (100, FIRST_OF_RANGE):
        create_pulse(world.mdsplus, "FIRST", pulse)
        world.mdsplus.write("FIRST", pulse, {":DOUBLED": current(77)[":CURRENT"]})
    world.fire(100, 1)
    assert world.complete(100).pulse == FIRST_OF_RANGE + 1
    assert world.read("FIRST", 100) == world.read("FIRST", FIRST_OF_RANGE) == [77]


def test_a_pulse_that_cannot_be_opened_is_passed_over(world, monkeypatch):
    world.set_up()
    world.fire(100, 1)
    damaged = {("FIRST", 100): Files.PRESENT}
    monkeypatch.setattr(trees, "examine", lambda _, *pulse: damaged.get(pulse, Files.UNSEEN))
    assert world.complete(100).pulse == world.read("INTERSHOT", 100, ":FIRST") == FIRST_OF_RANGE
    assert not world.mdsplus.exists("FIRST", 100)


def test_shadow_mode_writes_only_scratch_trees_and_sets_no_event(world):
    world.set_up({"shadow": True})
    world.fire(100, 1)
    with UdpEvents(["FIRST_DONE"], "127.0.0.1", world.event_port) as events:
        world.complete(100)
        world.complete(100, "second")
        assert not select([events], [], [], 0.3)[0]
    assert world.read("S_SECOND", 100) == [4]
    assert not any(
        world.mdsplus.exists(tree, pulse) for tree in ("FIRST", "INTERSHOT") for pulse in (-1, 100)
    )


def test_settings_saved_while_a_run_waits_count_and_later_ones_do_not(world, background):
    facility = world.set_up()
    hear(facility, 100, "armed")
    waiting = background(world.perform, world.attempt(100), "stage_in")
    eventually(lambda: run_of(100).reason == "It waits for magnetics.")
    add_version("first", {"factor": 3}, ["near"], "me")
    world.fire(100, 1)
    waiting.result()
    add_version("first", {"factor": 9}, ["near"], "me")
    assert world.complete(100).settings.number == 2
    assert world.read("FIRST", 100) == [3]


def test_a_run_without_an_optional_input_is_degraded(world):
    world.set_up(first(needs={"optional": ["thomson"], "optional_wait_s": 0}))
    world.fire(100, 1)
    run = world.complete(100)
    assert (run.state, run.reason) == ("degraded", "It went without thomson, which had not come.")


@pytest.mark.parametrize(
    ("amperes", "before", "state", "words"),
    [
        ((0, 0), "true", "skipped", "There was no plasma."),
        ((), "true", "failed", "Required input is missing. signal (\\TOP:CURRENT)"),
        ((1,), "echo out of memory && false", "failed", "out of memory"),
    ],
)
def test_a_run_without_a_result_says_why_and_leaves_nothing(world, amperes, before, state, words):
    world.set_up(first(setup={"before": before}))
    world.fire(100, *amperes)
    run = world.complete(100)
    assert run.state == state
    assert words in run.reason
    assert not world.mdsplus.exists("FIRST", 100)
    assert world.remote_folders() == []


def test_a_failed_run_keeps_its_log_and_is_retried_on_the_inputs_that_it_fetched(world):
    facility = world.set_up(first(setup={"before": f"cat {world.folder}/licence"}))
    world.fire(100, 1)
    run = world.complete(100)
    with ZipFile(Spool(facility, run.attempts.get()).outputs) as outputs:
        assert b"licence" in outputs.read("p0.log")
    (world.folder / "licence").touch()
    world.mdsplus.write("RAW", 100, current(50))
    actions.retry(run, "me")
    assert (world.complete(100).number, world.read("FIRST", 100)) == (1, [2])


def test_a_run_that_failed_while_writing_resumes_there(world, monkeypatch):
    world.set_up(first(setup={"before": f"echo ran >> {world.folder}/runs"}))
    world.fire(100, 1)
    with monkeypatch.context() as patch:
        patch.setattr(write_back, "publish", lambda *_: 1 / 0)
        run = world.complete(100)
    assert (run.state, is_complete(world.mdsplus, "FIRST", 100)) == ("failed", False)
    actions.retry(run, "me")
    assert (world.complete(100).pulse, world.read("FIRST", 100)) == (100, [2])
    assert (world.folder / "runs").read_text() == "ran\n"


def test_every_task_can_run_twice_and_only_the_newer_copy_acts(world):
    facility = world.set_up(first(setup={"before": f"echo ran >> {world.folder}/runs"}))
    world.fire(100, 1)
    attempt = world.attempt(100)
    stale = Hold(facility, attempt.id, "stage_in")
    world.perform(attempt, "stage_in")
    with pytest.raises(ShutOutError):
        stale.update(job_id="another")
    Attempt.objects.update(step=Attempt.Step.ADMITTED)  # As if it had died just after the launch.
    world.perform(attempt, "stage_in", "follow", "follow", "write_back", "write_back", "stage_in")
    assert (run_of(100).state, (world.folder / "runs").read_text()) == ("succeeded", "ran\n")


def test_a_result_waits_in_the_spool_while_mdsplus_is_down(world, background):
    world.set_up()
    world.fire(100, 1)
    attempt = world.perform(world.attempt(100), "stage_in", "follow")
    world.server.service.stop()
    writing = background(world.perform, attempt, "write_back")
    eventually(lambda: "trying again" in run_of(100).reason)
    world.server.service.start()
    writing.result()
    assert (run_of(100).state, run_of(100).reason, world.read("FIRST", 100)) == ("succeeded", "", [2])


def test_a_missing_model_tree_raises_an_alert_until_someone_makes_it(world, background):
    world.set_up()
    world.facility = make_facility(world.folder, world.tables, first(tree="UNMADE"))
    world.fire(100, 1)
    writing = background(world.complete, 100)
    alert = eventually(Health.objects.filter(part="analysis first").exclude(cause="").first)
    assert "intershot init" in alert.remedy
    create_result_trees(world.facility)
    assert writing.result().state == "succeeded"
    assert Health.objects.get(part="analysis first").cause == ""


def test_a_site_that_is_down_is_left_for_the_next(world):
    world.set_up(first(failover_s=0.3), {"sites": {"near": {"ssh": {"port": 1}}}})
    world.fire(100, 1)
    assert world.complete(100).state == "pending"
    assert list(sick_sites()) == ["near"]
    assert world.complete(100).publisher.site == "far"


def test_an_engine_that_a_site_lacks_is_tried_on_the_next_then_named(world):
    world.set_up(first(setup={"before": "no-such-engine"}))
    world.fire(100, 1)
    assert world.complete(100).state == "pending"
    run = world.complete(100)
    assert run.state == "failed"
    assert run.reason.startswith("far cannot start first: ")
    assert "no-such-engine" in run.reason


def sleeper(world):
    """A set-up whose piece sleeps, and a function that gives its process once it does."""
    pid_file = world.folder / "pid"
    before = f"sh -c 'echo $$ > {pid_file}.new; mv {pid_file}.new {pid_file}; exec sleep 200'"
    return {
        "before": before
    }, lambda: eventually(pid_file.exists) and psutil.Process(int(pid_file.read_text()))


@pytest.mark.parametrize("how", ["cancel", "abort", "hang"])
def test_a_run_that_is_called_off_ends_its_remote_processes(world, background, how):
    setup, remote_process = sleeper(world)
    facility = world.set_up(first(setup=setup, sites=["near"], time_limit_s=2 if how == "hang" else 100))
    world.fire(100, 1)
    running = background(world.complete, 100)
    process = remote_process()
    if how == "cancel":
        assert actions.cancel(run_of(100), "me")
    elif how == "abort":
        hear(facility, 100, "abort")
    assert running.result().state == ("failed" if how == "hang" else "cancelled")
    eventually(lambda: not lives(process), 20)
    assert world.remote_folders() == []


def test_the_first_of_a_race_publishes_and_the_other_is_cancelled(world, background):
    setup, remote_process = sleeper(world)
    setup["before"] = f'case "$PWD" in */near/*) {setup["before"]};; esac'
    facility = world.set_up(first(setup=setup, race=True))
    world.fire(100, 1)
    slow = world.attempt(100)
    fast = run_of(100).attempts.get(site="far")
    losing = background(world.perform, slow, "stage_in", "follow", "write_back")
    process = remote_process()
    world.perform(fast, "stage_in", "follow", "write_back")
    assert (losing.result().state, losing.result().reason) == ("cancelled", "far was first.")
    release(facility, slow.id)
    eventually(lambda: not lives(process), 20)
    assert (run_of(100).publisher.site, world.read("FIRST", 100)) == ("far", [2])


def test_run_numbers_are_never_shared_between_runs(world):
    facility = world.set_up()
    one, other = actions.request_runs(facility, [100], [], "me")
    taken = [take_numbers(run, "transp", count) for run, count in ((one, 4), (other, 1), (one, 4))]
    assert taken == [range(1, 5), range(5, 6), range(1, 5)]
