"""What lies outside Intershot in the demo: MDSplus, two sites, OSCARS, and their facility file."""

import os
import socket
import sysconfig
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import tomli_w

from connectors.errors import PermanentError
from intershot.facility.load import load_facility, read_tables
from intershot.files import sole_use
from intershot.local.ports import free_port
from intershot.local.slurm import LocalSlurm
from intershot.local.sshd import LocalSshd
from intershot.mdsplus import Servers
from intershot.result_trees import create_result_trees
from intershot.simulator.control import ControlSystem, phase_tables
from intershot.simulator.machine import Machine
from intershot.simulator.mdsplus.server import LocalMdsplus
from intershot.simulator.oscars import OscarsDouble
from intershot.simulator.wan.doors import door
from intershot.simulator.wan.path import Wan
from intershot.simulator.wan.profiles import Profile

SITES = ("cluster", "backup")
_CIRCUIT_LEAD_S = 0.5  # The demo's cycle is short too.


class World:
    """With `wan`, the sites are at its far end, and the thread that enters is at its near end meanwhile."""

    def __init__(
        self,
        machine: Machine,
        home: Path,
        web_port: int,
        cycle_s: float,
        *,
        sshd_settings: str = "",
        wan: Profile | None = None,
    ) -> None:
        self.machine = machine
        self.home = home
        self.facility_file = home / "facility.toml"
        self._web_port = web_port
        self._profile = wan
        self._cycle_s = cycle_s
        self._sshd_settings = sshd_settings

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.home.mkdir(parents=True, exist_ok=True)
            stack.enter_context(sole_use(self.home / "demo.lock"))
            earlier = self._earlier_file()
            self.wan = stack.enter_context(Wan(self._profile)) if self._profile else None
            wanted = {"web": self._web_port, "mdsplus": 0, "database": 0, "airflow": 0}
            self._ports = {name: self._open_port(stack, port) for name, port in wanted.items()}
            self._start_sites(stack)
            self._event_port = free_port(socket.SOCK_DGRAM)
            self.mdsplus = stack.enter_context(
                LocalMdsplus(self.home / "mdsplus", self._ports["mdsplus"], self._event_port)
            )
            self.oscars = stack.enter_context(OscarsDouble(self.home / "secrets", _CIRCUIT_LEAD_S))
            self.facility_file.write_text(tomli_w.dumps(self._tables(earlier)), encoding="utf-8")
            self._create_trees()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _open_port(self, stack: ExitStack, port: int) -> int:
        """A port that this machine's browsers and clients can reach, wherever its server is."""
        return stack.enter_context(door(port, self.wan.near)) if self.wan else port or free_port()

    def _start_sites(self, stack: ExitStack) -> None:
        wan = self.wan
        if wan:
            wan.far.sysctl("ipv4.tcp_reflect_tos", 1)
            stack.enter_context(wan.far.entered())
        self.sshds = {}
        for site in SITES:
            port, address, settings = free_port(), "127.0.0.1", self._sshd_settings
            if wan:
                address = wan.far.address
                settings += f"\nIPQoS none\nListenAddress {wan.far.circuit_address}:{port}"
            sshd = LocalSshd(self.home / site, port, settings=settings, address=address)
            self.sshds[site] = stack.enter_context(sshd)
        self.slurm = stack.enter_context(LocalSlurm(self.home / SITES[0])) if LocalSlurm.available() else None
        if wan:
            stack.enter_context(wan.near.entered())

    def _circuit(self) -> dict[str, Any]:
        if not self.wan:
            return self.oscars.circuit_table(SITES[0], "127.0.0.1", "127.0.0.1")
        table = self.oscars.circuit_table(
            SITES[0], self.wan.near.circuit_address, self.wan.far.circuit_address
        )
        return table | {"rate_mbps": round(self.wan.profile.out.rate_mbps)}

    def _create_trees(self) -> None:
        facility = load_facility(self.facility_file)
        with Servers(facility.mdsplus) as servers:
            ControlSystem(facility, servers[None]).create_tree(self.machine.tree_model())
        create_result_trees(facility)

    def _earlier_file(self) -> dict[str, Any]:
        if not self.facility_file.exists():
            return {}
        earlier = read_tables(self.facility_file)
        if not earlier.get("simulated") or earlier.get("name") != self.machine.name:
            raise PermanentError(
                f"{self.facility_file} is not of this demo's machine; choose another --home."
            )
        return earlier

    def _tables(self, earlier: dict[str, Any]) -> dict[str, Any]:
        """Addresses are new at each start. The analyses of an earlier start are kept, with a user's edits."""
        folder = self.home / "machine"
        tables = self.machine.install(folder)
        analyses = {
            name: {"sites": list(SITES), "failover_s": 5, "dscp": "EF" if self.wan else 0, **table}
            for name, table in self.machine.analyses(folder).items()
        }
        return {
            "name": self.machine.name,
            "cycle_s": self._cycle_s,
            "home": ".",
            "simulated": True,
            "shadow": earlier.get("shadow", False),
            "database": {"port": self._ports["database"]},
            "airflow": {"port": self._ports["airflow"], "slots": 18},
            "web": {"port": self._ports["web"]},
            "mdsplus": {"tree": self.machine.tree, "servers": {"main": {"address": self.mdsplus.address}}},
            "events": {"udp_address": "127.0.0.1", "udp_port": self._event_port},
            "phases": phase_tables(self.machine.phases),
            "sites": {
                site: self._site(site, tables, earlier.get("sites", {}).get(site, {})) for site in SITES
            },
            "circuits": {"esnet": self._circuit()},
            "analyses": analyses | earlier.get("analyses", {}),
        }

    def _site(self, name: str, tables: Path, earlier: dict[str, Any]) -> dict[str, Any]:
        efit = {"environment": {"link_efit": f"{tables}/", "XDG_CACHE_HOME": str(self.home / "cache")}}
        engines = {
            "efit": _engine("intershot-equilibrium") | efit,
            "transp": _engine("intershot-powerbalance"),
        }
        slurm = self.slurm if name == SITES[0] else None
        return {
            "launcher": slurm.launcher | {"pilots": True} if slurm else {"kind": "direct"},
            "folder": str(self.home / name / "runs"),
            "slots": min(os.cpu_count() or 1, 8),
            "ssh": self.sshds[name].login,
            "engines": engines | earlier.get("engines", {}),
        }


def _engine(program: str) -> dict[str, Any]:
    return {"name": program, "command": [str(Path(sysconfig.get_path("scripts")) / program)]}
