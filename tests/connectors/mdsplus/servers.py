"""Fixtures that run a test against the stand-in and, where one is on PATH, against a real mdsip."""

import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest

from connectors.mdsplus import trees
from connectors.mdsplus.connection import Connection
from connectors.signals import Signal, TreeModel
from intershot.local.ports import free_port
from intershot.simulator.mdsplus.server import LocalMdsplus
from tests.needs import lacking

SHOT = 190001
MODEL = TreeModel(
    {".MAG:IP": "signal", ".MAG:BT": "signal", ".MAG:PSI": "signal", ":GAIN": "numeric", ":NOTE": "text"},
    {"IP": ".MAG:IP"},
)
_numbers = itertools.count()


def start(kind, home):
    if kind == "mdsip" and not shutil.which("mdsip"):
        lacking("mdsip")
    event_port = free_port()
    server = LocalMdsplus(home, free_port(), event_port, real=kind == "mdsip")
    server.event_port, server.trees = event_port, home / "trees"
    return server


def full_package(monkeypatch):
    """Let this process and its children find the Python package of the MDSplus that mdsip belongs to."""
    folder = Path(shutil.which("mdsip") or lacking("mdsip")).resolve().parents[1] / "python"
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder))


@pytest.fixture(scope="module", params=["stand-in", "mdsip"])
def server(request, tmp_path_factory):
    with start(request.param, tmp_path_factory.mktemp("mdsplus")) as running:
        yield running


@pytest.fixture
def connection(server):
    with Connection(server.address) as opened:
        yield opened


@pytest.fixture
def tree(connection):
    """The name of a new tree that has MODEL and an empty pulse SHOT."""
    name = new_name()
    trees.create_model(connection, name, MODEL)
    trees.create_pulse(connection, name, SHOT)
    return name


def new_name():
    return f"tree{next(_numbers)}"


def waveform(values, times=None, units="A"):
    times = np.arange(len(values)) * 10.0 if times is None else times
    return Signal(np.asarray(values, np.float32), units, (Signal(np.asarray(times, np.float32), "ms"),))


def assert_same(got, wanted):
    assert isinstance(got, Signal), got
    np.testing.assert_array_equal(got.data, wanted.data, strict=True)
    assert got.units == wanted.units
    for got_axis, wanted_axis in zip(got.axes, wanted.axes, strict=True):
        assert_same(got_axis, wanted_axis)
