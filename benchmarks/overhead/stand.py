"""The test stand: MDSplus at the near end of the emulated WAN, and sshd and Slurm at the far end."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomli_w

from benchmarks.overhead.case import Case
from benchmarks.wan import far_site
from connectors.mdsplus.connection import Connection
from intershot.facility.load import load_facility
from intershot.facility.model import Facility
from intershot.local.ports import free_port
from intershot.local.slurm import LocalSlurm
from intershot.result_trees import create_result_trees
from intershot.simulator.control import ControlSystem, phase_tables
from intershot.simulator.machine import Machine
from intershot.simulator.mdsplus.server import LocalMdsplus
from intershot.simulator.wan.profiles import symmetric

SITE = "cluster"


@dataclass(frozen=True)
class Stand:
    facility_file: Path
    facility: Facility
    mdsplus: Connection
    mdsplus_kind: str
    control: ControlSystem


@contextmanager
def stand_for(case: Case, machine: Machine) -> Iterator[Stand]:
    """Meanwhile we are at the near end."""
    with ExitStack() as stack:
        path = replace(symmetric(case.rtt_ms, case.rate_mbps), congestion_control=case.tcp)
        wan, login, home = stack.enter_context(far_site(path))
        with wan.far.entered():
            slurm = LocalSlurm(home).__enter__()

        @stack.callback
        def stop_slurm() -> None:
            with wan.far.entered():
                slurm.__exit__()

        event_port = free_port(socket.SOCK_DGRAM)
        server = stack.enter_context(LocalMdsplus(home / "mdsplus", free_port(), event_port))
        analyses = machine.analyses(home / "machine")
        site = {
            "ssh": login.model_dump(mode="json", exclude_defaults=True),
            "launcher": slurm.launcher | {"pilots": True},
            "folder": str(home / "runs"),
            "slots": case.slots,
            "max_runs": len(analyses),
            "engines": _engines(case, home, machine.install(home / "machine")),
        }
        tables = {
            "name": machine.name,
            "cycle_s": 1200,
            "home": ".",
            "simulated": True,
            "database": {"port": free_port()},
            "airflow": {"port": free_port(), "slots": max(8, 2 * len(analyses))},
            "web": {"port": free_port()},
            "mdsplus": {"tree": machine.tree, "servers": {"main": {"address": server.address}}},
            "events": {"udp_address": "127.0.0.1", "udp_port": event_port},
            "phases": phase_tables(machine.phases),
            "sites": {SITE: site},
            "analyses": {name: {"sites": [SITE], **table} for name, table in analyses.items()},
        }
        (facility_file := home / "facility.toml").write_text(tomli_w.dumps(tables), encoding="utf-8")
        facility = load_facility(facility_file)
        mdsplus = stack.enter_context(Connection(server.address))
        control = ControlSystem(facility, mdsplus)
        control.create_tree(machine.tree_model())
        create_result_trees(facility)
        yield Stand(facility_file, facility, mdsplus, server.kind, control)


def _engines(case: Case, home: Path, tables: Path) -> dict[str, Any]:
    environment = {"link_efit": f"{tables}/", "XDG_CACHE_HOME": str(home / "cache")}
    transp = Case(engine="intershot-powerbalance")
    return {
        "efit": {
            "name": case.engine or "a double",
            "command": case.install_engine(home / "recorded"),
            "environment": environment,
        },
        "transp": {"name": transp.engine, "command": transp.install_engine(home)},
    }
