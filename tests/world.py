"""A real sshd and an MDSplus server around the test facility, with this process standing in for Airflow."""

import socket
from contextlib import ExitStack

import numpy as np
import pytest

from connectors.mdsplus.connection import Connection, Query
from connectors.signals import Signal, TreeModel
from intershot.dispatcher.loops import decide
from intershot.local.ports import free_port
from intershot.local.slurm import LocalSlurm
from intershot.local.sshd import LocalSshd
from intershot.result_trees import create_result_trees
from intershot.simulator.control import ControlSystem
from intershot.simulator.mdsplus.server import LocalMdsplus
from intershot.stages.release import release
from intershot.stages.tasks import perform
from tests.ledgers import hear, run_of, started
from tests.needs import lacking


def current(*amperes):
    values = np.array(amperes, float)
    return {":CURRENT": Signal(values, "A", (Signal(np.arange(len(values)) * 1.0, "s"),))}


class World:
    def __init__(self, folder, sshd, mdsplus, event_port):
        self.folder, self.server, self.event_port = folder, mdsplus, event_port
        self.mdsplus = Connection(mdsplus.address)
        self.tables = {
            "mdsplus": {"servers": {"main": {"address": mdsplus.address, "timeout_s": 20}}},
            "events": {"udp_port": event_port},
            "sites": {
                name: {"folder": str(folder / name), "ssh": sshd.login, "slots": 2}
                for name in ("near", "far")
            },
        }

    def set_up(self, *changes):
        self.facility = started(self.folder, self.tables, *changes)
        self.control = ControlSystem(self.facility, self.mdsplus)
        self.control.create_tree(TreeModel({":CURRENT": "signal"}))
        create_result_trees(self.facility)
        return self.facility

    def fire(self, shot, *amperes):
        self.control.fire(shot, {"magnetics": current(*amperes) if amperes else {}})
        hear(self.facility, shot, "magnetics")

    def attempt(self, shot, analysis="first"):
        decide(self.facility)
        return run_of(shot, analysis).attempts.filter(state="active").first()

    def perform(self, attempt, *tasks):
        for task in tasks:
            attempt = perform(self.facility, attempt.id, task)
        return attempt

    def complete(self, shot, analysis="first"):
        """Do what one DAG run does, and give the run."""
        attempt = self.perform(self.attempt(shot, analysis), "warm_site", "stage_in", "follow", "write_back")
        release(self.facility, attempt.id)
        return run_of(shot, analysis)

    def read(self, tree, pulse, path=":DOUBLED"):
        return self.mdsplus.read(tree, pulse, {"it": Query(f"\\TOP{path}")})["it"].data.tolist()

    def remote_folders(self):
        return [path for site in ("near", "far") for path in (self.folder / site).glob("[!.]*")]


@pytest.fixture(scope="session")
def site_sshd(tmp_path_factory):
    with LocalSshd(tmp_path_factory.mktemp("sshd"), free_port()) as sshd:
        yield sshd


@pytest.fixture(scope="session")
def site_slurm(tmp_path_factory):
    if not LocalSlurm.available():
        lacking("Slurm")
    with LocalSlurm(tmp_path_factory.mktemp("slurm"), nodes=2) as slurm:
        yield slurm


@pytest.fixture
def real_mdsplus():
    """Real if it is on PATH. A test can parametrize this."""


@pytest.fixture
def world(transactional_db, tmp_path, site_sshd, real_mdsplus):
    event_port = free_port(socket.SOCK_DGRAM)
    with ExitStack() as stack:
        mdsplus = stack.enter_context(
            LocalMdsplus(tmp_path / "mdsplus", free_port(), event_port, real_mdsplus)
        )
        made = World(tmp_path, site_sshd, mdsplus, event_port)
        stack.enter_context(made.mdsplus)
        yield made
