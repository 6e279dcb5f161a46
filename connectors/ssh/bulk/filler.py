"""Measures a path with the means that transfers use, from memory to memory."""

import time
from collections.abc import Sequence
from contextlib import suppress
from math import inf

from connectors.ssh.bulk.errands import Agenda, Errand
from connectors.ssh.bulk.files import read_range, take
from connectors.ssh.bulk.haul import Haul, Progress
from connectors.ssh.bulk.pacing import Pacer
from connectors.ssh.bulk.pool import Pool
from connectors.ssh.bulk.stream import Stream

_OVERRUN = 4


class _OverrunError(Exception):
    pass


class _Filler(Errand):
    def __init__(self, size: int, outwards: bool) -> None:
        self.size = size
        self.way = "out" if outwards else "back"

    def request(self) -> tuple[str, bytes]:
        if self.way == "out":
            return f"{take(self.size)} of=/dev/null && echo", bytes(self.size)
        return f"{read_range('/dev/zero', 0, self.size)} && echo", b""

    def conclude(self, stream: Stream) -> Sequence[Errand]:
        stream.read(1 if self.way == "out" else self.size + 1)
        return []


def round_trips_s(pool: Pool, count: int) -> list[float]:
    pool.ask("true")
    times = []
    for _ in range(count):
        began = time.monotonic()
        pool.ask("true")
        times.append(time.monotonic() - began)
    return times


def goodput_mbps(pool: Pool, rate_mbps: float, seconds: float, *, outwards: bool) -> float:
    """What arrives while this rate is offered for that long."""
    rate = rate_mbps * 1e6 / 8
    size = min(max(round(rate / 20), 1 << 15), 4 << 20)
    count = max(round(rate * seconds / size), 1)
    samples = [(time.monotonic(), 0)]

    def sample(progress: Progress) -> None:
        samples.append((time.monotonic(), progress.done_bytes))
        if samples[-1][0] - samples[0][0] > _OVERRUN * seconds:
            raise _OverrunError

    agenda = Agenda((_Filler(size, outwards) for _ in range(count)), count * size)
    with suppress(_OverrunError):
        Haul(pool, agenda, Pacer(rate, ends_at=inf)).run(sample)
    return carried_mbps(samples, count * size, rate_mbps)


def carried_mbps(samples: Sequence[tuple[float, int]], total_bytes: int, offered_mbps: float) -> float:
    """The goodput, from times and the bytes that had arrived by each.

    It leaves out the first third as TCP's start, and the last bytes, which come from the slowest stream.
    Arrivals are seen in lumps, so what remains of a short run may hold none, or a backlog from before it.
    Yet the path carried at least the whole run's mean, and no more than was offered.
    """

    def mean(first: tuple[float, int], last: tuple[float, int]) -> float:
        return (last[1] - first[1]) / (last[0] - first[0]) if last[0] > first[0] else 0

    early = [each for each in samples if each[1] <= 0.9 * total_bytes]
    steady = mean(early[len(early) // 3], early[-1])
    return min(max(steady, mean(samples[0], samples[-1])) * 8 / 1e6, offered_mbps)
