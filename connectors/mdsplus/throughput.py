"""GA-A26397's measure of an MDSplus server: one piece of data, asked for again and again."""

import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import mean, median

import numpy as np

from connectors.errors import PermanentError
from connectors.mdsplus.calls import Call
from connectors.mdsplus.connection import Connection, Query
from connectors.signals import Missing

Piece = Callable[[Connection], int]
"""Moves one piece of data, and gives its size in bytes."""


@dataclass(frozen=True)
class Throughput:
    piece_mb: float
    mbps: float
    """What one client gets: a piece's size over the mean time of a request."""
    slowest_mbps: float
    fastest_mbps: float


def measure(connections: Sequence[Connection], piece: Piece, requests: int) -> Throughput:
    """The clients work at the same time. Each one's first request is not timed, as it opens TCP's window."""

    def timed(connection: Connection) -> list[float]:
        return [_seconds(lambda: piece(connection)) for _ in range(requests)]

    with ThreadPoolExecutor(len(connections)) as pool:
        megabytes = max(pool.map(piece, connections)) / 1e6
        times_s = [each for of_client in pool.map(timed, connections) for each in of_client]
    return Throughput(megabytes, *(8 * megabytes / pick(times_s) for pick in (mean, max, min)))


def round_trip_ms(connection: Connection) -> float:
    connection.warm_up()
    return 1000 * median(_seconds(lambda: connection.ask(Call("1"))) for _ in range(5))


def from_memory(megabytes: float) -> Piece:
    """An array that the server makes once. It needs no tree, and measures no disk."""
    variable, made = f"_i{secrets.token_hex(4)}", set[Connection]()

    def piece(connection: Connection) -> int:
        if connection not in made:
            count = max(round(megabytes * 1e6 / 4), 1)
            connection.ask(Call(f"{variable}=data(1 : $);1", count)).require(f"make {megabytes:g} MB of data")
            made.add(connection)
        return np.asarray(connection.ask(Call(variable)).require("send its data").datum).nbytes

    return piece


def from_tree(tree: str, pulse: int, expression: str) -> Piece:
    """A signal without its axes, read as a run reads it."""

    def piece(connection: Connection) -> int:
        signal = connection.read(tree, pulse, {"piece": Query(expression)})["piece"]
        if isinstance(signal, Missing):
            raise PermanentError(f"{expression} cannot be read: {signal.reason}")
        return signal.data.nbytes

    return piece


def _seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began
