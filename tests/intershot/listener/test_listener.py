"""The listener against an MDSplus server, with real datagrams."""

import struct
import threading
from contextlib import contextmanager, suppress
from datetime import timedelta

import pytest
from django.utils import timezone

from connectors.errors import IntershotError
from connectors.mdsplus import wire
from connectors.mdsplus.events import Heard, send_event
from intershot.daemon import run_loops
from intershot.ledger.models import Announcement, Event, Health, Run, Shot
from intershot.listener.loops import listener_loops
from intershot.listener.receiver import MAX_EVENTS_A_SECOND, channels, store
from intershot.listener.watcher import Watcher
from intershot.mdsplus import Servers
from tests.demo import eventually
from tests.world import current

NO_POLLING = {"events": {"poll_s": 1000}}


@contextmanager
def listening(facility):
    stop = threading.Event()
    loops = listener_loops(facility, stop)
    thread = threading.Thread(target=run_loops, args=(loops, stop))
    thread.start()
    try:
        eventually(lambda: Health.objects.filter(part__in=loops, cause="").count() == len(loops))
        yield
    finally:
        stop.set()
        thread.join()


@pytest.fixture
def watcher(world):
    with Servers(world.set_up().mdsplus) as servers:
        yield Watcher(world.facility, servers)


def phases(shot):
    return list(Announcement.objects.filter(shot=shot).order_by("id").values_list("phase", flat=True))


def told(name, *shots):
    return store(Heard(name, shots, b""), "udp")


@pytest.mark.parametrize(
    ("shot", "payload"),
    [
        (190001, bytes.fromhex("31e60200")),
        (190001, bytes.fromhex("31e60200") + b" NSTX-U's text"),
        (190001, b"190001"),
        (1234, b"1234"),
        (1160930033, b"1160930033"),
        (190001, bytes.fromhex("040008010800000031e60200")),
        (190001, b"\x31"),
        (190001, b""),
    ],
)
def test_every_form_of_payload_gives_the_shot_one_run_however_often_it_comes(world, shot, payload):
    with listening(world.set_up(NO_POLLING)):
        world.control.send = lambda *_: None
        world.control.fire(shot, {"magnetics": current(1)})
        for _ in range(3):
            send_event("magnetics", payload, "127.0.0.1", world.event_port)
        eventually(
            lambda: "magnetics" in phases(shot) and Event.objects.exclude(state="pending").count() == 3
        )
    assert list(Run.objects.filter(analysis="first").values_list("shot", flat=True)) == [shot]


@pytest.mark.parametrize("real_mdsplus", [False])  # A real one needs multicast for this.
def test_a_tcp_subscription_wakes_the_listener(world):
    with listening(world.set_up(NO_POLLING, {"events": {"udp": False, "tcp": ["main"]}})):
        world.control.fire(100, {"magnetics": current(1)})
        world.mdsplus.set_event("MAGNETICS", 100)
        eventually(lambda: phases(100) == ["armed", "pulse", "magnetics"])
    assert Event.objects.get().source == "tcp main"


def test_a_tcp_subscription_logs_in_as_the_servers_user(world, monkeypatch):
    users, login = [], wire.login
    monkeypatch.setattr(wire, "login", lambda user: users.append(user) or login(user))
    facility = world.set_up(
        {"events": {"tcp": ["main"]}, "mdsplus": {"servers": {"main": {"user": "shots"}}}}
    )
    users.clear()
    with suppress(IntershotError):  # The real server refuses subscriptions where it cannot multicast.
        channels(facility)["tcp main"]().close()
    assert users == [b"shots"]


def test_a_flood_of_forged_events_is_capped_and_hides_no_real_shot(world):
    with listening(world.set_up({"events": {"poll_s": 0.2}})):
        for forged in range(5000, 7000):
            send_event("ARMED", struct.pack("<i", forged), "127.0.0.1", world.event_port)
        world.control.fire(100, {"magnetics": current(1)})
        eventually(lambda: "magnetics" in phases(100))
    assert Event.objects.count() < 10 * MAX_EVENTS_A_SECOND
    assert [shot.number for shot in Shot.objects.all()] == [100]


def test_an_event_waits_for_its_shot_and_its_data_for_a_bounded_time(world, watcher):
    early, forged = told("MAGNETICS", 100), told("MAGNETICS", 666)
    watcher.settle_events()
    world.control.arm(100)
    watcher.settle_events()
    assert not Run.objects.exists()
    world.control.store(100, "magnetics", current(1))
    stored_at = timezone.now()
    watcher.settle_events()
    assert Announcement.objects.get().at > stored_at
    Event.objects.update(received_at=timezone.now() - timedelta(hours=1))
    watcher.settle_events()
    assert [Event.objects.get(id=event.id).state for event in (early, forged)] == ["accepted", "expired"]
    assert [shot.number for shot in Shot.objects.all()] == [100]


def test_polling_finds_lost_events_missed_shots_and_late_data(world, watcher):
    watcher.poll()
    world.control.fire(100, {"magnetics": current(1)})
    watcher.poll()
    for shot in (101, 103):
        world.control.fire(shot, {"magnetics": current(1)})
    world.control.store(100, "thomson", {})
    watcher.poll()
    assert phases(100) == ["armed", "pulse", "magnetics", "thomson"]
    assert [shot.number for shot in Shot.objects.order_by("number")] == [100, 101, 103]


def test_a_new_ledger_leaves_the_last_shot_of_yesterday_alone(world, watcher):
    world.control.fire(100, {"magnetics": current(1)})
    watcher.poll()
    world.control.arm(101)
    watcher.poll()
    assert set(Run.objects.values_list("shot", flat=True)) == {101}


def test_an_abort_counts_once_and_only_if_mdsplus_bears_it_out(world, watcher):
    world.control.arm(100)
    told("ABORT", 100)
    watcher.poll()
    watcher.settle_events()
    assert phases(100) == ["armed"]
    Event.objects.all().delete()
    world.control.store(100, "abort", {})
    watcher.poll()
    watcher.poll()
    told("ARMED", 100)
    watcher.settle_events()
    watcher.poll()
    assert phases(100) == ["armed", "abort", "armed"]
    assert Run.objects.filter(state="pending").count() == 2


def test_an_outage_of_mdsplus_is_an_alert_that_clears(world, watcher):
    world.server.service.stop()
    watcher.poll()
    assert Health.objects.get(part="mdsplus main").cause
    world.server.service.start()
    eventually(lambda: watcher.poll() or not Health.objects.get(part="mdsplus main").cause)
