"""Reads from several MDSplus servers side by side, within each server's `max_readers`.

A connection needs one of its server's seats. A seat is an advisory lock in the ledger, so the cap spans our
processes and hosts, and one that dies frees its seats.
"""

import time
from collections.abc import Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from connectors.errors import IntershotError
from connectors.mdsplus.connection import Connection
from connectors.signals import Missing, Signal
from intershot.ledger.sync import try_lock, unlock
from intershot.mdsplus import Request, Servers, by_server, read_from
from intershot.stages.hold import Hold

_POLL_S = 0.01
_LOOK_UP_S = 1


@dataclass
class _Seat:
    lock: str
    connection: Connection
    is_early: bool


class Readers:
    """Only the thread that made it uses the ledger; the others use one connection each."""

    def __init__(self, hold: Hold, servers: Servers) -> None:
        self._hold, self._servers = hold, servers
        self._config = hold.facility.mdsplus
        self._seats: dict[str, _Seat] = {}
        self._pool = ThreadPoolExecutor(2 * len(self._config.servers))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()
        for server in list(self._seats):
            self._leave(server)

    def connect_early(self, servers: Iterable[str]) -> None:
        """Runs that still wait for their inputs may hold only half the seats, so they block no other."""
        for server in servers:
            if seat := self._seat(server, early=True):
                self._pool.submit(_connect, seat.connection)

    def read(self, requests: Mapping[str, Request]) -> dict[str, Signal | Missing]:
        unseated = by_server(requests)
        reading: dict[Future[dict[str, Signal | Missing]], str] = {}
        signals: dict[str, Signal | Missing] = {}
        look_up_at, has_explained = time.monotonic() + _LOOK_UP_S, False
        while unseated or reading:
            for server in list(unseated):
                if seat := self._seat(server, early=False):
                    reading[self._pool.submit(read_from, seat.connection, unseated.pop(server))] = server
            if not reading:
                time.sleep(_POLL_S)
            for done in wait(reading, _POLL_S if unseated else None, FIRST_COMPLETED).done:
                signals |= done.result()
                if not self._seats[server := reading.pop(done)].is_early:
                    self._leave(server)
            if unseated and time.monotonic() > look_up_at:
                look_up_at, has_explained = time.monotonic() + _LOOK_UP_S, True
                self._hold.refresh()
                self._hold.explain(f"It waits its turn to read from {', '.join(unseated)}.")
        if has_explained:
            self._hold.explain("")
        return signals

    def _seat(self, server: str, early: bool) -> _Seat | None:
        if server not in self._seats:
            config = self._config.server(server)
            for number in range((config.max_readers + 1) // 2 if early else 0, config.max_readers):
                if try_lock(lock := f"reader {number} of {config.address}"):
                    self._seats[server] = _Seat(lock, self._servers.new_reader(server), early)
                    break
        return self._seats.get(server)

    def _leave(self, server: str) -> None:
        seat = self._seats.pop(server)
        seat.connection.close()
        unlock(seat.lock)


def _connect(connection: Connection) -> None:
    with suppress(IntershotError):  # The read meets the same fault, if it lasts.
        connection.connect()
