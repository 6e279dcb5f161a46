"""Reading side by side, under a cap, and once a shot: through `stage_in`, with real servers and locks."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from django.db import connection

from connectors.errors import PermanentError
from connectors.mdsplus import trees
from connectors.mdsplus.connection import Connection, Query
from connectors.signals import TreeModel
from intershot.ledger.actions import request_runs
from intershot.ledger.models import Run
from intershot.mdsplus import Request, Servers
from intershot.stages import readers as readers_module
from intershot.stages import sharing
from intershot.stages.hold import Hold
from intershot.stages.readers import Readers
from intershot.stages.spool import Spool
from tests.connectors.mdsplus.servers import full_package, start
from tests.demo import eventually
from tests.facilities import make_facility
from tests.ledgers import hear, run_of
from tests.world import current

CURRENT = "\\TOP:CURRENT"


def twins(needs="magnetics", **source):
    """Both analyses read the current."""
    setup = {"signal": {"expression": CURRENT, "analysis": None, **source}}
    second = {"needs": {"analyses": None, "all_of": [needs]}, "setup": setup}
    return {"analyses": {"first": {"setup": {"signal": {"expression": CURRENT, **source}}}, "second": second}}


@pytest.fixture
def reads(monkeypatch):
    """The expressions that servers were asked for."""
    asked, read = [], Connection.read

    def recording(self, tree, pulse, queries):
        asked.extend(query.expression for query in queries.values())
        return read(self, tree, pulse, queries)

    monkeypatch.setattr(Connection, "read", recording)
    return asked


def inputs(world, analysis, attempt=None):
    """Stage that analysis of shot 1 in, and give the numbers that it fetched."""
    attempt = world.perform(attempt or world.attempt(1, analysis), "stage_in")
    signals = Spool(world.facility, attempt).inputs.load()
    return signals and next(iter(signals.values())).data.tolist()


@contextmanager
def in_thread(world, attempt):
    def stage_in():
        try:
            return inputs(world, None, attempt)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(stage_in)


def rewrite(world, *amperes):
    world.mdsplus.write("RAW", 1, current(*amperes))


def test_two_analyses_read_a_signal_once(world, reads):
    world.set_up(twins())
    world.fire(1, 1, 2)
    assert (inputs(world, "first"), inputs(world, "second"), reads) == ([1, 2], [1, 2], [CURRENT])


@pytest.mark.parametrize(("frozen", "times"), [(False, 1), (True, 2)])
def test_a_read_under_way_is_waited_for_but_not_for_ever(world, reads, monkeypatch, frozen, times):
    world.set_up(twins())
    world.fire(1, 1, 2)
    began, go_on, refused = threading.Event(), threading.Event(), threading.Event()
    read, try_lock = Connection.read, sharing.try_lock

    def held_back(*arguments):
        if not began.is_set():
            began.set()
            go_on.wait(60)
        return read(*arguments)

    monkeypatch.setattr(Connection, "read", held_back)
    monkeypatch.setattr(sharing, "try_lock", lambda name: try_lock(name) or refused.set())
    monkeypatch.setattr(sharing, "_PATIENCE_S", 0.1 if frozen else 60)
    attempts = [world.attempt(1, name) for name in ("first", "second")]
    with in_thread(world, attempts[0]) as first:
        assert began.wait(60)
        with in_thread(world, attempts[1]) as second:
            assert second.result() if frozen else refused.wait(60)
            go_on.set()
    assert (first.result(), second.result(), len(reads)) == ([1, 2], [1, 2], times)


def test_a_lone_analysis_leaves_nothing_to_share(world):
    world.set_up()
    world.fire(1, 1, 2)
    assert inputs(world, "first") == [1, 2]
    assert not (world.facility.home / "spool" / "shared").exists()


@pytest.mark.parametrize(("source", "times"), [({}, 2), ({"final_after": "magnetics"}, 1)])
def test_after_a_later_phase_only_a_final_value_is_shared(world, reads, source, times):
    world.set_up(twins("thomson", **source))
    world.fire(1, 1, 2)
    inputs(world, "first")
    hear(world.facility, 1, "thomson")
    assert (inputs(world, "second"), len(reads)) == ([1, 2], times)


def test_a_value_read_before_it_was_final_is_not_passed_on(world):
    world.set_up(twins("thomson", final_after="thomson"))
    world.fire(1, 1, 2)
    inputs(world, "first")
    rewrite(world, 1, 2, 3)
    hear(world.facility, 1, "thomson")
    assert inputs(world, "second") == [1, 2, 3]


def test_a_missing_signal_is_looked_for_again(world):
    world.set_up(twins())
    world.fire(1)
    assert inputs(world, "first") is None
    rewrite(world, 5, 6)
    assert inputs(world, "second") == [5, 6]


def test_a_shot_that_is_armed_again_is_read_again(world):
    world.set_up(twins(final_after="magnetics"))
    world.fire(1, 1, 2)
    inputs(world, "first")
    rewrite(world, 5, 6)
    hear(world.facility, 1, "abort", "armed", "magnetics")
    assert inputs(world, "second") == [5, 6]


def test_a_re_run_reads_afresh(world):
    world.set_up(twins(final_after="magnetics"))
    world.fire(1, 1, 2)
    world.complete(1)
    rewrite(world, 5, 6)
    request_runs(world.facility, [1], ["first"], "someone")
    assert inputs(world, "first") == [5, 6]


def test_a_value_older_than_a_cycle_is_removed(world):
    world.set_up(twins())
    world.fire(1, 1, 2)
    inputs(world, "first")
    [shared] = (world.facility.home / "spool" / "shared").iterdir()
    os.utime(shared, (0, 0))
    rewrite(world, 5, 6)
    assert inputs(world, "second") == [5, 6]


def capped(readers):
    return {"mdsplus": {"servers": {"main": {"max_readers": readers}}}}


def test_a_run_waits_for_a_seat_until_the_process_that_has_it_dies(world, reads):
    world.set_up(capped(1))
    world.fire(1, 1, 2)
    other = psycopg.connect(**connection.get_connection_params(), autocommit=True)
    other.execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", [f"reader 0 of {world.server.address}"])
    with in_thread(world, world.attempt(1)) as fetched, other:
        eventually(lambda: run_of(1).reason == "It waits its turn to read from main.")
        assert reads == []
    assert (fetched.result(), run_of(1).reason) == ([1, 2], "")


def test_waiting_runs_leave_seats_for_those_that_are_ready(world):
    world.set_up(capped(2))
    hear(world.facility, 2, "armed")
    hear(world.facility, 3, "armed")
    world.fire(1, 1, 2)
    waiting = [world.attempt(shot) for shot in (2, 3)]
    with in_thread(world, waiting[0]), in_thread(world, waiting[1]):
        eventually(lambda: Run.objects.filter(reason="It waits for magnetics.").count() == 2)
        try:
            assert inputs(world, "first") == [1, 2]
        finally:
            for shot in (2, 3):
                hear(world.facility, shot, "abort")


def test_servers_are_read_side_by_side(world, monkeypatch):
    with start("stand-in", world.folder / "other") as other, Connection(other.address) as writer:
        world.set_up({"mdsplus": {"servers": {"other": {"address": other.address}}}})
        world.fire(1, 1, 2)
        trees.create_model(writer, "RAW", TreeModel({":CURRENT": "signal"}))
        trees.create_pulse(writer, "RAW", 1)
        writer.write("RAW", 1, current(8, 9))
        both, read = threading.Barrier(2), Connection.read
        monkeypatch.setattr(Connection, "read", lambda *arguments: (both.wait(30), read(*arguments))[1])
        hold = Hold(world.facility, world.attempt(1).id, "stage_in")
        with Servers(world.facility.mdsplus) as servers, Readers(hold, servers) as readers:
            got = readers.read({name: Request(name, "RAW", 1, Query(CURRENT)) for name in ("main", "other")})
    assert {name: signal.data.tolist() for name, signal in got.items()} == {"main": [1, 2], "other": [8, 9]}


@pytest.mark.parametrize(("seats", "shared", "lanes"), [(8, False, 2), (2, False, 1), (8, True, 1)])
def test_many_signals_take_two_connections_where_two_processes_serve_them(
    world, monkeypatch, seats, shared, lanes
):
    world.set_up(capped(seats))
    world.fire(1, 1, 2)
    used, read = set(), Connection.read
    monkeypatch.setattr(Connection, "read", lambda own, *rest: (used.add(own), read(own, *rest))[1])
    if shared:
        monkeypatch.setattr(Connection, "shares_process_with", lambda *_: True)
    hold = Hold(world.facility, world.attempt(1).id, "stage_in")
    requests = {str(n): Request("main", "RAW", 1, Query(f"{CURRENT}*{n}")) for n in range(41)}
    with Servers(world.facility.mdsplus) as servers, Readers(hold, servers) as readers:
        connected, connect = threading.Event(), readers_module._connect
        monkeypatch.setattr(readers_module, "_connect", lambda *seats: (connect(*seats), connected.set()))
        readers.connect_early({"main": len(requests)})
        assert connected.wait(60)
        got = readers.read(requests)
    assert [got[name].data.tolist() for name in requests] == [[n, 2 * n] for n in range(41)]
    assert len(used) == lanes


def test_a_run_reads_through_the_distributed_client(world, monkeypatch):
    full_package(monkeypatch)
    server = {"client": "distributed", "tree_path": str(world.folder / "mdsplus" / "trees")}
    world.set_up({"mdsplus": {"servers": {"main": server}}})
    world.fire(1, 1, 2)
    world.complete(1)
    assert world.read("SECOND", world.complete(1, "second").pulse) == [4, 8]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (twins(final_after="lunch"), r"'lunch' is not in \[phases\]"),
        ({"mdsplus": {"servers": {"main": {"client": "distributed"}}}}, "tree_path go together"),
    ],
)
def test_a_miswritten_table_is_refused(tmp_path, change, fault):
    with pytest.raises(PermanentError, match=fault):
        make_facility(tmp_path, change)
