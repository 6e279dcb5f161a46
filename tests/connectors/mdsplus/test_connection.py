import itertools
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime

import psutil
import pytest

from connectors.errors import NeedsPersonError, PermanentError, TransientError
from connectors.mdsplus import trees, wire
from connectors.mdsplus.calls import Call
from connectors.mdsplus.connection import Connection, Query
from tests.connectors.mdsplus.servers import SHOT, start


@contextmanager
def frozen(server):
    parent = psutil.Process(server.service.process.pid)
    processes = [parent, *parent.children()]
    os.killpg(parent.pid, signal.SIGSTOP)
    try:
        while any(p.is_running() and p.status() not in ("stopped", "zombie") for p in processes):
            time.sleep(0.01)
        yield
    finally:
        os.killpg(parent.pid, signal.SIGCONT)


def test_after_a_time_out_the_late_answer_is_not_taken_for_the_next(server, tree):
    with Connection(server.address, timeout_s=2) as connection:
        connection.connect()
        with frozen(server), pytest.raises(TransientError, match="timed out"):
            connection.ask(Call("111"))
        assert connection.ask(Call("222")).number == 222


def test_data_survives_a_killed_server_and_the_connection_recovers(server, connection, tree):
    connection.write(tree, SHOT, {":NOTE": "kept"})
    connection.set_current_shot(tree, SHOT)
    server.service.process.kill()
    server.service.process.wait()
    with pytest.raises(TransientError, match=server.address):  # A real worker dies just after its parent.
        all(connection.exists(tree, SHOT) for _ in itertools.count())
    server.service.start()
    server.wait_until_ready()
    assert connection.read_text(tree, SHOT, "NOTE") == "kept"
    assert connection.current_shot(tree) == SHOT


def test_a_restart_while_idle_costs_no_error(server, connection, tree):
    server.service.stop()
    server.service.start()
    server.wait_until_ready()
    assert connection.exists(tree, SHOT)


def test_threads_get_their_own_answers(connection, tree):
    for pulse in range(1, 5):
        trees.create_pulse(connection, tree, pulse)
    pulses = [1, 2, 3, 4] * 80
    with ThreadPoolExecutor(4) as pool:
        got = pool.map(lambda pulse: connection.read(tree, pulse, {"x": Query("$SHOT")})["x"].data, pulses)
    assert list(got) == pulses


def test_there_is_no_current_shot_until_one_is_set(server, tmp_path):
    with start(server.kind, tmp_path) as fresh, Connection(fresh.address) as connection:
        assert connection.current_shot("any") is None


def test_the_current_shot_may_have_ten_digits(connection, tree):
    connection.set_current_shot(tree, 1160930033)
    assert connection.current_shot(tree) == 1160930033
    with pytest.raises(PermanentError, match="no pulse number"):
        connection.set_current_shot(tree, 116093003301)


def test_each_connection_has_a_process_of_its_own(server, connection):
    with Connection(server.address) as other:
        assert not other.shares_process_with(connection)
    assert connection.shares_process_with(connection)


def test_the_server_tells_its_time(connection):
    assert abs((connection.server_time() - datetime.now(UTC)).total_seconds()) < 60


@pytest.mark.parametrize("address", ["", "host:port", "ssh://host", "host:99999", "me@host:1", "a..b:1"])
def test_a_bad_address_is_refused_before_connecting(address):
    with pytest.raises(PermanentError, match="host:port"):
        Connection(address)


@pytest.mark.parametrize(
    ("greeting", "error", "cause"),
    [
        (wire.login(b"me", status=0, reply=True), NeedsPersonError, "refused the user me"),
        (b"HTTP/1.1 400 Bad Request\r\n" * 3, NeedsPersonError, "not an MDSplus server"),
        (b"", TransientError, "closed the connection"),
    ],
)
def test_a_failed_login_names_its_cause(greeting, error, cause):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        connecting = pool.submit(Connection(f"127.0.0.1:{listener.getsockname()[1]}", username="me").connect)
        with listener.accept()[0] as client:
            client.recv(100)
            client.sendall(greeting)
        with pytest.raises(error, match=cause):
            connecting.result()
