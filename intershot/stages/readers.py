"""Reads over several MDSplus connections side by side, within each server's `max_readers`.

A connection needs one of its server's seats. A seat is an advisory lock in the ledger, so the cap spans our
processes and hosts, and one that dies frees its seats.
"""

import math
import time
from collections import defaultdict
from collections.abc import Mapping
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
_SIGNALS_WORTH_TWO_SEATS = 32


@dataclass(eq=False)
class _Seat:
    server: str
    lock: str
    connection: Connection
    is_early: bool
    is_usable: bool


class Readers:
    """Only the thread that made it uses the ledger; the others use one connection each."""

    def __init__(self, hold: Hold, servers: Servers) -> None:
        self._hold, self._servers = hold, servers
        self._config = hold.facility.mdsplus
        self._seats: dict[str, list[_Seat]] = defaultdict(list)
        self._pool = ThreadPoolExecutor(3 * len(self._config.servers))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()
        for seat in [seat for seats in self._seats.values() for seat in seats]:
            self._leave(seat)

    def connect_early(self, signal_counts: Mapping[str, int]) -> None:
        """Runs that still wait for their inputs may hold only half the seats, so they block no other."""
        for server, count in signal_counts.items():
            if first := self._take_seat(server, early=True):
                second = self._take_seat(server, early=True) if count >= _SIGNALS_WORTH_TWO_SEATS else None
                self._pool.submit(_connect, first, second)

    def read(self, requests: Mapping[str, Request]) -> dict[str, Signal | Missing]:
        unseated = by_server(requests)
        reading: dict[Future[dict[str, Signal | Missing]], _Seat] = {}
        signals: dict[str, Signal | Missing] = {}
        look_up_at, has_explained = time.monotonic() + _LOOK_UP_S, False
        while unseated or reading:
            for server in list(unseated):
                if self._seats[server] or self._take_seat(server, early=False):
                    reading |= self._share_out(unseated.pop(server), self._seats[server])
            if not reading:
                time.sleep(_POLL_S)
            for done in wait(reading, _POLL_S if unseated else None, FIRST_COMPLETED).done:
                signals |= done.result()
                if not (seat := reading.pop(done)).is_early:
                    self._leave(seat)
            if unseated and time.monotonic() > look_up_at:
                look_up_at, has_explained = time.monotonic() + _LOOK_UP_S, True
                self._hold.refresh()
                self._hold.explain(f"It waits its turn to read from {', '.join(unseated)}.")
        if has_explained:
            self._hold.explain("")
        return signals

    def _share_out(
        self, requests: Mapping[str, Request], seats: list[_Seat]
    ) -> dict[Future[dict[str, Signal | Missing]], _Seat]:
        """Neighbours stay together, since they tend to have one time base."""
        items, usable = list(requests.items()), [seat for seat in seats if seat.is_usable]
        size = math.ceil(len(items) / len(usable))
        return {
            self._pool.submit(read_from, seat.connection, dict(items[start : start + size])): seat
            for seat, start in zip(usable, range(0, len(items), size), strict=False)
        }

    def _take_seat(self, server: str, early: bool) -> _Seat | None:
        config, held = self._config.server(server), self._seats[server]
        for number in range((config.max_readers + 1) // 2 if early else 0, config.max_readers):
            lock = f"reader {number} of {config.address}"
            # PostgreSQL would give us a lock of our own again.
            if all(seat.lock != lock for seat in held) and try_lock(lock):
                held.append(_Seat(server, lock, self._servers.new_reader(server), early, is_usable=not held))
                return held[-1]
        return None

    def _leave(self, seat: _Seat) -> None:
        self._seats[seat.server].remove(seat)
        seat.connection.close()
        unlock(seat.lock)


def _connect(first: _Seat, second: _Seat | None) -> None:
    """A second connection helps only where a second process serves it."""
    with suppress(IntershotError):  # The read meets the same fault, if it lasts.
        first.connection.warm_up()
        if second and not second.connection.shares_process_with(first.connection):
            second.connection.warm_up()
            second.is_usable = True
