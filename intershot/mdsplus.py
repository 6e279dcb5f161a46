"""Connections to a facility's MDSplus servers."""

from collections.abc import Sequence
from typing import Self

from connectors.errors import PermanentError
from connectors.mdsplus.connection import Connection
from connectors.route import BEST_EFFORT, Route
from intershot.facility.machine import Mdsplus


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
            self._connections[server.address] = Connection(
                server.address, server.timeout_s, server.user, self._route
            )
        return self._connections[server.address]

    @property
    def results(self) -> Connection:
        return self[self._config.results]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for connection in self._connections.values():
            connection.close()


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
