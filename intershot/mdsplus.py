"""Connections to a facility's MDSplus servers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from connectors.errors import PermanentError
from connectors.mdsplus.connection import Connection, Query
from connectors.mdsplus.distributed import DistributedConnection
from connectors.route import BEST_EFFORT, Route
from connectors.signals import Missing, Signal
from intershot.facility.machine import Mdsplus


@dataclass(frozen=True)
class Request:
    """A signal to read."""

    server: str
    tree: str
    pulse: int
    query: Query


class Servers:
    """One connection to each server, made at its first use. Like a connection, it belongs to one thread."""

    def __init__(self, config: Mdsplus, route: Route = BEST_EFFORT) -> None:
        self._config = config
        self._route = route
        self._connections: dict[str, Connection] = {}

    def __getitem__(self, name: str | None) -> Connection:
        """`None` is the default server."""
        server = self._config.server(name)
        if server.address not in self._connections:
            self._connections[server.address] = self.new_thin(name)
        return self._connections[server.address]

    @property
    def results(self) -> Connection:
        return self[self._config.results]

    def new_thin(self, name: str | None) -> Connection:
        """The caller closes it."""
        server = self._config.server(name)
        return Connection(server.address, server.timeout_s, server.user, self._route)

    def new_reader(self, name: str | None) -> Connection:
        """A connection for signals, by the client that the facility chose. The caller closes it."""
        server = self._config.server(name)
        if server.tree_path:
            return DistributedConnection(server.address, server.tree_path, server.timeout_s)
        return self.new_thin(name)

    def read(self, requests: Mapping[str, Request]) -> dict[str, Signal | Missing]:
        """From one server after another. Runs use `intershot.stages.readers` instead."""
        signals: dict[str, Signal | Missing] = {}
        for server, its_requests in by_server(requests).items():
            with self.new_reader(server) as connection:
                signals |= read_from(connection, its_requests)
        return signals

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for connection in self._connections.values():
            connection.close()


def by_server(requests: Mapping[str, Request]) -> dict[str, dict[str, Request]]:
    grouped: dict[str, dict[str, Request]] = defaultdict(dict)
    for name, request in requests.items():
        grouped[request.server][name] = request
    return grouped


def read_from(connection: Connection, requests: Mapping[str, Request]) -> dict[str, Signal | Missing]:
    batches: dict[tuple[str, int], dict[str, Query]] = defaultdict(dict)
    for name, request in requests.items():
        batches[request.tree, request.pulse][name] = request.query
    signals: dict[str, Signal | Missing] = {}
    for (tree, pulse), queries in batches.items():
        signals |= connection.read(tree, pulse, queries)
    return signals


def shots_present(config: Mdsplus, shots: Sequence[int]) -> list[int]:
    """Those of `shots` that the machine's tree has, of which there must be one. Ranges have gaps."""
    with Servers(config) as servers:
        present = [
            shot for shot in shots if config.is_shot_number(shot) and servers[None].exists(config.tree, shot)
        ]
    if not present:
        which = f"no shot {shots[0]}" if len(shots) == 1 else "none of those shots"
        raise PermanentError(f"The tree {config.tree} at {config.server().address} has {which}.")
    return present
