"""95% confidence intervals that assume nothing about the shape of a distribution."""

from math import hypot, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr

from intershot.timing.answers import Estimate

_TAIL = 0.025
_Z = NormalDist().inv_cdf(1 - _TAIL)


def share(hits: int, count: int) -> Estimate | None:
    """The score interval: Wilson, J. Am. Stat. Assoc. 22 (1927) 209."""
    if not count:
        return None
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    low, high = (centre - reach if hits else 0), (centre + reach if hits < count else 1)
    return Estimate(value=hits / count, low=low, high=high)


def median(values: ArrayLike) -> Estimate | None:
    """Between two order statistics, since the number of values below a median is binomial. It takes six."""
    ordered = np.sort(np.asarray(values, float))
    count = len(ordered)
    if not count:
        return None
    rank = int((bdtr(np.arange(count // 2), count, 0.5) <= _TAIL).sum())
    low, high = (ordered[rank - 1], ordered[-rank]) if rank else (None, None)
    return Estimate(value=float(np.median(ordered)), low=low, high=high)


def difference(a: Estimate | None, b: Estimate | None) -> Estimate | None:
    """`b` less `a`, squaring and adding their intervals' arms: Newcombe, Stat. Med. 17 (1998) 873."""
    if a is None or b is None:
        return None
    value = b.value - a.value
    if a.low is None or a.high is None or b.low is None or b.high is None:
        return Estimate(value=value)
    return Estimate(
        value=value,
        low=value - hypot(b.value - b.low, a.high - a.value),
        high=value + hypot(b.high - b.value, a.value - a.low),
    )
