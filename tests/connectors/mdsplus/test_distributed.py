"""The distributed client, against a real mdsip and with the real MDSplus package."""

import os
import signal

import numpy as np
import psutil
import pytest

from connectors.errors import NeedsPersonError, TransientError
from connectors.mdsplus import distributed, trees
from connectors.mdsplus.connection import Connection, Query
from connectors.mdsplus.distributed import DistributedConnection
from connectors.signals import Signal
from tests.connectors.mdsplus.servers import MODEL, SHOT, assert_same, full_package, start, waveform

NODES = {
    "\\IP": waveform(np.arange(5000) % 77),
    ".MAG:PSI": Signal(
        np.arange(6.0).reshape(2, 3), "Wb", (Signal(np.arange(3.0), "m"), Signal(np.ones(2), "s"))
    ),
    ":GAIN": Signal(np.array(2.5)),
    ":NOTE": "text",
}
QUERIES = {
    "ip": Query("\\IP", 1, "base"),
    "scaled": Query("make_signal(\\IP * GAIN, *, dim_of(\\IP))", 1, "base"),
    "psi": Query(".MAG:PSI", 2),
    "shot": Query("$SHOT"),
    "empty": Query(".MAG:BT"),
    "absent": Query("\\NOTHING"),
    "text": Query(":NOTE"),
    "miswritten": Query("1 +"),
}


@pytest.fixture
def real(tmp_path, monkeypatch):
    full_package(monkeypatch)
    with start("mdsip", tmp_path) as server:
        with Connection(server.address) as thin:
            trees.create_model(thin, "RAW", MODEL)
            trees.create_pulse(thin, "RAW", SHOT)
            thin.write("RAW", SHOT, NODES)
        yield server


@pytest.fixture
def client(real, tmp_path):
    with DistributedConnection(real.address, f"/nowhere; {tmp_path / 'trees'}", timeout_s=20) as connection:
        yield connection


def test_it_reads_what_the_thin_client_reads(real, client, monkeypatch):
    monkeypatch.setenv("raw_path", "/somewhere/else")
    with Connection(real.address) as thin:
        wanted = thin.read("RAW", SHOT, QUERIES)
    got = client.read("RAW", SHOT, QUERIES)
    for name in ("ip", "scaled", "psi", "shot"):
        assert_same(got.pop(name), wanted.pop(name))
    assert got == wanted
    assert "cannot be opened" in client.read("RAW", SHOT + 1, QUERIES)["ip"].reason


def test_it_sees_data_that_is_written_later(real, client):
    client.read("RAW", SHOT, {"ip": QUERIES["ip"]})
    with Connection(real.address) as thin:
        thin.write("RAW", SHOT, {"\\IP": waveform([7, 8])})
    assert_same(client.read("RAW", SHOT, {"ip": QUERIES["ip"]})["ip"], waveform([7, 8]))


def test_a_dead_server_is_a_transient_fault_and_not_missing_data(real, client):
    ip = {"ip": QUERIES["ip"]}
    client.read("RAW", SHOT, ip)
    real.service.stop()
    with pytest.raises(TransientError):
        client.read("RAW", SHOT, ip)
    real.service.restart()
    real.wait_until_ready()
    assert_same(client.read("RAW", SHOT, ip)["ip"], NODES["\\IP"])


def test_a_hung_library_is_ended(client):
    before = set(psutil.Process().children())
    client.connect()
    [child] = set(psutil.Process().children()) - before
    os.kill(child.pid, signal.SIGSTOP)
    client._channel._timeout_s = 0.2
    with pytest.raises(TransientError, match="timed out"):
        client.read("RAW", SHOT, QUERIES)
    assert not child.is_running()


def test_without_the_package_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr(distributed, "find_spec", lambda _: None)
    with pytest.raises(NeedsPersonError, match="Install MDSplus"):
        DistributedConnection("127.0.0.1:1", "/trees").connect()


def test_a_package_that_cannot_be_loaded_needs_a_person(tmp_path, monkeypatch):
    (tmp_path / "MDSplus.py").write_text("raise ImportError('no libMdsShr')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(NeedsPersonError, match="cannot be loaded"):
        DistributedConnection("127.0.0.1:1", "/trees").connect()
