"""Two listeners and two dispatchers on one ledger. Each has its own connections, as a process would."""

import threading
from contextlib import ExitStack, contextmanager

from django.db import connection

from connectors.mdsplus.events import Heard
from intershot.daemon import run_loops
from intershot.dispatcher.loops import dispatcher_loops
from intershot.dispatcher.site_keeper import SiteKeeper
from intershot.ledger.health import SITE, report, sick_sites
from intershot.ledger.leading import has_leaders
from intershot.ledger.models import Attempt, Event, Health, Run, Shot
from intershot.listener.loops import listener_loops
from intershot.listener.receiver import store
from intershot.listener.watcher import Watcher
from intershot.mdsplus import Servers
from tests.demo import eventually
from tests.world import current


@contextmanager
def running(loops_of, facility):
    stop = threading.Event()
    loops = {part: loop for part, loop in loops_of(facility, stop).items() if part != "airflow"}
    thread = threading.Thread(target=run_loops, args=(loops, stop))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def end_other_connections():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )


def test_two_listeners_settle_each_event_once_and_in_order(world):
    facility = world.set_up({"events": {"udp": False, "poll_s": 600}})
    world.control.send = lambda *_: None
    shots = range(100, 112)
    for shot in shots:
        world.control.create(shot)
        world.control.store(shot, "abort", {})
        for name in ("ARMED", "ABORT"):
            store(Heard(name, (shot,), b""), "udp")
    with running(listener_loops, facility), running(listener_loops, facility):
        eventually(lambda: not Event.objects.filter(state="pending").exists())
    assert set(Event.objects.values_list("state", flat=True)) == {"accepted"}
    assert set(Shot.objects.values_list("arming", flat=True)) == {1}
    assert list(Run.objects.values_list("state", flat=True)) == ["cancelled"] * 2 * len(shots)


def test_every_shot_gets_one_attempt_as_listeners_and_dispatchers_come_and_go(world):
    facility = world.set_up({"analyses": {"second": None}, "events": {"poll_s": 0.2}})

    def fire(shot):
        world.control.fire(shot, {"magnetics": current(1)})
        eventually(Attempt.objects.filter(run__shot=shot, run__shot__announcements__phase="magnetics").exists)

    def start(machine):
        machine.enter_context(running(listener_loops, facility))
        machine.enter_context(running(dispatcher_loops, facility))

    with ExitStack() as first, ExitStack() as second:
        start(first)
        eventually(Health.objects.filter(part="listener").exists)
        start(second)
        fire(100)
        first.close()
        fire(101)
        start(first)
        end_other_connections()
        fire(102)
        assert has_leaders()
        second.close()
        fire(103)
    assert sorted(Attempt.objects.values_list("run__shot", flat=True)) == [100, 101, 102, 103]
    eventually(lambda: not has_leaders())


def test_a_listener_that_takes_over_finds_the_first_shot_of_a_new_ledger(world):
    with Servers(world.set_up().mdsplus) as servers:
        Watcher(world.facility, servers).poll()
        world.control.fire(100, {"magnetics": current(1)})
        Watcher(world.facility, servers).poll()
    assert Run.objects.filter(shot=100).count() == 2


def test_one_keeper_tries_a_sick_site_and_the_other_takes_over_from_it(world, monkeypatch):
    """Two at once would each remove the other's trial job, and double the logins that centres count."""
    facility = world.set_up(
        {"sites": {"far": None}, "analyses": {"first": {"sites": ["near"]}, "second": None}}
    )
    keepers, tick = [], SiteKeeper.tick
    monkeypatch.setattr(SiteKeeper, "tick", lambda self: (keepers.append(self), tick(self)))
    monkeypatch.setattr(SiteKeeper, "_time_to_try_again", lambda *_: True)
    with ExitStack() as first:
        first.enter_context(running(dispatcher_loops, facility))
        eventually(lambda: keepers)
        with running(dispatcher_loops, facility):
            eventually(lambda: len(keepers) >= 3)
            assert len(set(keepers)) == 1
            first.close()
            report(SITE + "near", OSError("It was down"))
            eventually(lambda: not sick_sites())
    assert len(set(keepers)) == 2
