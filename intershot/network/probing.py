"""A site's path: its round trip, and its goodput against the sending rate (Wu and Rao, PFLDnet 2005)."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from typing import Literal

from connectors.route import Route
from connectors.ssh.bulk.filler import goodput_mbps, round_trips_s
from connectors.ssh.bulk.pool import Pool
from connectors.ssh.login import Login

Direction = Literal["to", "from"]
_DIRECTIONS: tuple[Direction, ...] = ("to", "from")
_ROUND_TRIPS = 10
_FIRST_MBPS = 10
_KEEPING_UP = 0.7


@dataclass(frozen=True)
class Point:
    dscp: int
    direction: Direction
    """To the site, or from it."""
    rate_mbps: float
    goodput_mbps: float

    @property
    def label(self) -> str:
        return f"{self.direction} the site, {f'DSCP {self.dscp}' if self.dscp else 'unmarked'}"


@dataclass(frozen=True)
class Measured:
    rtt_ms: float
    """The least, unmarked."""
    median_rtt_ms: float
    points: list[Point]


def measure(
    login: Login, dscps: Sequence[int], max_mbps: float, seconds: float, tell: Callable[[Point], None]
) -> Measured:
    """Unmarked, then with each code point. A curve stops at the first rate that the path cannot carry."""
    points: list[Point] = []
    times_s: list[float] = []
    for dscp, direction in product(dict.fromkeys([0, *dscps]), _DIRECTIONS):
        with closing(Pool(login, Route(dscp))) as pool:
            times_s = times_s or round_trips_s(pool, _ROUND_TRIPS)
            pool.ask("true")
            for rate in _rates(max_mbps):
                goodput = goodput_mbps(pool, rate, max(seconds, 15 * pool.rtt_s), outwards=direction == "to")
                points.append(Point(dscp, direction, rate, goodput))
                tell(points[-1])
                if goodput < _KEEPING_UP * rate:
                    break
    return Measured(1000 * min(times_s), 1000 * statistics.median(times_s), points)


def _rates(max_mbps: float) -> Iterator[float]:
    rate: float = _FIRST_MBPS
    while rate < max_mbps:
        yield rate
        rate *= 2
    yield max_mbps
