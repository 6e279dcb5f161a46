"""Circuits from a run's request to their release, with a real sshd and the double of OSCARS."""

import socket
import threading
from contextlib import ExitStack, contextmanager
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from connectors.errors import NeedsPersonError, PermanentError
from connectors.oscars.api import TERM_S, Oscars
from connectors.route import Route
from intershot.dispatcher.capacity import Capacity
from intershot.dispatcher.circuit_keeper import CircuitKeeper, keep_circuit
from intershot.doctor.circuits import check_circuit
from intershot.ledger.health import sick_sites
from intershot.ledger.models import Attempt, Health, Reservation
from intershot.simulator.oscars import OscarsDouble
from tests.demo import eventually
from tests.facilities import make_facility
from tests.ledgers import hear, run_of

OURS = "127.0.0.2"
ONE_ANALYSIS = {"analyses": {"second": None}}


class Network:
    def __init__(self, world, stack):
        self.world, self._stack, self._skipped = world, stack, timedelta()
        self.oscars = stack.enter_context(OscarsDouble(world.folder / "secrets", lead_s=0))

    def set_up(self, far="127.0.0.1", **more):
        table = self.oscars.circuit_table("near", OURS, far) | more
        self.facility = self.world.set_up(ONE_ANALYSIS, {"circuits": {"lab": table}})
        self.restart()

    def restart(self):
        self.client = self._stack.enter_context(Oscars(self.facility.circuits["lab"].oscars))
        self.keeper = CircuitKeeper(self.facility, "lab", self.client)

    def tick(self, after_s=0):
        self._skipped += timedelta(seconds=after_s)
        self.oscars.skip(after_s)
        self.keeper.tick(timezone.now() + self._skipped)

    @contextmanager
    def task(self, attempt, name):
        def perform():
            self.world.perform(attempt, name)
            connection.close()

        (thread := threading.Thread(target=perform)).start()
        yield
        thread.join()

    def ask(self, shot):
        """Fire a shot, and take its attempt through `reserve_circuit` until that has an outcome."""
        self.world.fire(shot, 1, 2)
        attempt, asked = self.world.attempt(shot), timezone.now()
        with self.task(attempt, "reserve_circuit"):
            eventually(Reservation.objects.filter(wanted_at__gte=asked).exists)
            self.tick()
        return attempt

    def finish(self, shot):
        run = self.world.complete(shot)
        assert (run.state, run.attempts.count(), sick_sites()) == ("succeeded", 1, {})
        return run.publisher.circuit

    @property
    def alert(self):
        return Health.objects.get(part="circuit lab").cause


@pytest.fixture
def network(world):
    with ExitStack() as stack:
        yield Network(world, stack)


@pytest.fixture
def sources(monkeypatch):
    """The address that each SSH connection came from."""
    found, connect = [], Route.connect

    def recording(route, *arguments):
        wire = connect(route, *arguments)
        if wire.getpeername()[1] in ports:
            found.append(wire.getsockname()[0])
        return wire

    ports = []
    monkeypatch.setattr(Route, "connect", recording)
    return found, ports


def test_shots_share_one_reservation_and_use_its_addresses(network, sources, site_sshd):
    found, ports = sources
    ports.append(site_sshd.login["port"])
    network.set_up()
    for shot in (1, 2):
        attempt = network.ask(shot)
        found.clear()
        attempt = network.world.perform(attempt, "stage_in", "follow", "write_back")
        assert (attempt.state, attempt.circuit, found) == ("published", "up", [OURS, OURS])
        assert attempt.spans.filter(stage="circuit").count() == 1
    assert (len(network.oscars.held()), Reservation.objects.count(), network.alert) == (1, 1, "")


def test_it_is_extended_while_in_use_and_released_when_shots_stop(network):
    network.set_up(idle_s=400)
    network.ask(1)
    for _ in range(12):
        network.tick(after_s=TERM_S / 4)
    assert network.finish(1) == "up"
    network.tick(after_s=300)
    assert len(network.oscars.held()) == 1
    network.tick(after_s=101)
    assert (network.oscars.held(), Reservation.objects.get().state, network.alert) == ([], "released", "")


def test_a_waiting_run_moves_onto_the_circuit_when_it_comes_up(network, sources, site_sshd):
    found, ports = sources
    ports.append(site_sshd.login["port"])
    network.set_up()
    hear(network.facility, 1, "armed")
    attempt = network.world.attempt(1)
    with network.task(attempt, "stage_in"):
        eventually(lambda: found)
        Reservation.objects.create(circuit="lab")
        network.tick()
        eventually(lambda: found.count(OURS) == 2)  # The dispatcher's trial, then the run's.
        network.world.fire(1, 1, 2)
    assert network.finish(1) == "up"


def test_no_run_waits_for_a_late_circuit(network):
    network.oscars.lead_s = 30
    network.set_up()
    network.world.fire(1, 1, 2)
    with network.task(network.world.attempt(1), "reserve_circuit"):
        eventually(Reservation.objects.exists)
        network.tick()
        assert network.finish(1) == "late"
    assert "circuit" not in run_of(1).shares
    network.tick(after_s=31)
    assert (Reservation.objects.get().state, network.alert) == ("up", "")


def test_a_refusal_is_recorded_and_the_next_shot_asks_again(network):
    network.set_up()
    network.oscars.refusing = True
    network.world.perform(network.ask(1), "reserve_circuit")
    assert (network.finish(1), Reservation.objects.count()) == ("refused", 1)
    assert "no path with 10000 Mb/s" in network.alert
    network.oscars.refusing = False
    network.ask(2)
    assert (network.finish(2), network.alert) == ("up", "")


def test_a_circuit_that_fails_is_left_and_released(network):
    network.set_up()
    network.ask(1)
    network.oscars.break_circuits()
    network.tick(after_s=20)
    assert (network.finish(1), network.oscars.held()) == ("failed", [])
    assert "reports a failure" in network.alert
    network.tick(after_s=2 * network.facility.cycle_s)
    assert network.alert == ""


def test_one_that_never_comes_up_is_given_up(network):
    network.oscars.lead_s = 200
    network.set_up(build_s=60)
    Reservation.objects.create(circuit="lab")
    network.tick()
    network.tick(after_s=61)
    assert (Reservation.objects.get().state, network.oscars.held()) == ("failed", [])


def test_addresses_that_do_not_answer_are_never_offered_to_runs(network):
    network.set_up(far="127.0.0.3")
    network.ask(1)
    assert network.finish(1) == "failed"
    assert "127.0.0.3 does not answer" in network.alert


def test_a_run_falls_back_when_the_far_address_has_gone_silent(network, site_sshd):
    network.set_up(far="127.0.0.3", answer_s=0.2)
    Reservation.objects.create(circuit="lab", state="up", expires_at=timezone.now() + timedelta(hours=1))
    far = ("127.0.0.3", site_sshd.login["port"])
    # A listener whose queue is full drops each further SYN.
    with socket.create_server(far, backlog=0), socket.create_connection(far):
        network.world.fire(1, 1, 2)
        assert network.finish(1) == "failed"
    assert "timed out" in Reservation.objects.get(state="booked").reason


def test_runs_go_on_while_oscars_is_down_and_it_is_asked_again(network):
    network.set_up()
    network.oscars.fail(".*", 503, times=100)
    network.ask(1)
    assert network.finish(1) == "failed"
    assert "out of service" in network.alert
    network.oscars.recover()
    network.tick(after_s=3)
    assert (Reservation.objects.get().state, network.alert) == ("up", "")


@pytest.mark.parametrize("call", ["POST /protected/hold", "POST /protected/conn/commit"])
@pytest.mark.parametrize("wanted", [True, False])
def test_a_crash_after_oscars_has_acted_neither_leaks_nor_books_twice(network, call, wanted):
    network.set_up(idle_s=100)
    Reservation.objects.create(circuit="lab")
    network.oscars.fail(call, None, takes_effect=True)
    network.tick()
    [held] = network.oscars.held()
    network.restart()
    network.tick(after_s=0 if wanted else 101)
    assert network.oscars.held() == ([held] if wanted else [])
    assert Reservation.objects.get().state == ("up" if wanted else "released")


def test_a_release_that_fails_is_tried_again(network):
    network.set_up(idle_s=100)
    Reservation.objects.create(circuit="lab")
    network.tick()
    network.oscars.fail("POST /protected/conn/release", 503)
    network.tick(after_s=101)
    assert network.oscars.held()
    network.tick(after_s=3)
    assert (network.oscars.held(), network.alert) == ([], "")


def test_someone_elses_circuit_with_our_old_id_is_left_alone(network):
    network.set_up()
    now = int(timezone.now().timestamp())
    network.client.hold("C7WG", "theirs", network.facility.circuits["lab"], now, now + TERM_S)
    Reservation.objects.create(circuit="lab", connection_id="C7WG", state="released")
    network.tick()
    assert (network.oscars.held(), Reservation.objects.filter(ended_at=None).count()) == (["C7WG"], 0)


def test_stopping_releases_it_and_the_next_dispatcher_books_it_again(network):
    network.set_up()
    network.ask(1)
    (stop := threading.Event()).set()
    keep_circuit(network.facility, "lab", stop)
    assert network.oscars.held() == []
    network.restart()
    network.tick()
    assert network.finish(1) == "up"


def test_a_site_without_a_circuit_records_none(network):
    network.set_up(site="far")
    network.world.fire(1, 1, 2)
    network.world.perform(network.world.attempt(1), "reserve_circuit")
    assert (network.finish(1), Reservation.objects.count()) == ("", 0)


def test_the_third_task_is_counted_in_airflows_slots(network):
    table = network.oscars.circuit_table("near", OURS, "127.0.0.1")
    facility = network.world.set_up(ONE_ANALYSIS, {"circuits": {"lab": table}, "airflow": {"slots": 6}})
    for shot in (1, 2, 3):
        hear(facility, shot, "armed")
        network.world.attempt(shot)
    assert Attempt.objects.count() == 2
    assert not Capacity(facility, Attempt.objects.all()).has_room(run_of(3), "near")


def test_doctor_books_nothing_and_names_each_fault(network):
    def findings():
        return [(each.ok, each.detail) for each in check_circuit(network.facility, "lab", timezone.now())]

    network.set_up(near={"port": "a:1", "vlan": 2, "address": "192.0.2.1"})
    assert findings() == [
        (False, "192.0.2.1 is not an address of this machine"),
        (True, "OSCARS lets us in, and has 10000 Mb/s to near"),
    ]
    assert network.oscars.held() == []
    network.oscars.refusing = True
    with pytest.raises(NeedsPersonError, match="lower rate_mbps"):
        findings()


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"site": "moon"}, r"circuits.other.site: 'moon' is not in \[sites\]"),
        ({}, "near already has the circuit lab"),
        ({"far": {"port": "b:1", "vlan": 2}}, "near.address needs far.address"),
        ({"far": {"port": "b:1", "vlan": 2, "address": "host"}}, "circuits.other.far.address"),
    ],
)
def test_a_miswritten_table_is_refused(tmp_path, change, fault):
    with OscarsDouble(tmp_path) as oscars:
        table = oscars.circuit_table("near", OURS, "127.0.0.1")
    with pytest.raises(PermanentError, match=fault):
        make_facility(tmp_path, {"circuits": {"lab": table, "other": table | change}})
