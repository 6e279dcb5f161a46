"""Arithmetic on the run's grids.

Profiles are indexed [time, zone]. Zones are evenly spaced in rho, the root of normalised toroidal flux.
A value on edges is at each zone's outer edge, so there are as many edges as zones.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def centres(zones: int) -> Array:
    return (np.arange(zones, dtype=np.float64) + 0.5) / zones


def edges(zones: int) -> Array:
    return np.arange(1, zones + 1, dtype=np.float64) / zones


def to_edges(profile: Array) -> Array:
    """The boundary takes the last zone's value, which keeps a density or temperature positive."""
    return np.concatenate([(profile[:, 1:] + profile[:, :-1]) / 2, profile[:, -1:]], axis=1)


def to_centres(enclosed: Array) -> Array:
    """For a quantity on edges that is zero on the axis."""
    return enclosed - per_zone(enclosed) / 2


def per_zone(enclosed: Array) -> Array:
    return np.diff(enclosed, axis=1, prepend=0.0)


def slope_on_edges(profile: Array) -> Array:
    """d/d(rho). The boundary repeats the slope next inside it."""
    slope = np.diff(profile, axis=1) * profile.shape[1]
    return np.concatenate([slope, slope[:, -1:]], axis=1)


def rate(profile: Array, times_s: Array) -> Array:
    """d/dt from the neighbouring times alone, so that it does not depend on where a run starts."""
    index = np.arange(len(times_s))
    before, after = np.maximum(index - 1, 0), np.minimum(index + 1, index[-1])
    return ratio(profile[after] - profile[before], (times_s[after] - times_s[before])[:, None])


def ratio(numerator: Array, denominator: Array) -> Array:
    """Zero where the denominator is not positive. NaN, which marks what is withheld, passes through."""
    return numerator / np.where(denominator <= 0, np.inf, denominator)


def interpolate_rows(x: Array, known_x: Array, known: Array) -> Array:
    """`np.interp` along the last axis of every row at once. Each row of `known_x` must ascend."""
    rows = np.broadcast_shapes(x.shape[:-1], known_x.shape[:-1], known.shape[:-1])
    shift = np.arange(np.prod(rows)).reshape(*rows, 1) * (np.ptp(known_x) + 1)
    inside = np.clip(x, known_x[..., :1], known_x[..., -1:]) + shift
    shifted = known_x + shift
    return np.asarray(np.interp(inside, shifted.ravel(), np.broadcast_to(known, shifted.shape).ravel()))


def cubic_weights(x: Array, known_x: Array) -> Array:
    """The matrix [x, known] that interpolates through the four nearest points, with smooth slopes."""
    order = min(4, len(known_x))
    first = np.clip(np.searchsorted(known_x, x) - order // 2, 0, len(known_x) - order)
    weights = np.zeros((len(x), len(known_x)))
    for own in range(order):
        others = known_x[first[:, None] + np.delete(np.arange(order), own)]
        basis = (x[:, None] - others) / (known_x[first + own, None] - others)
        weights[np.arange(len(x)), first + own] = basis.prod(axis=1)
    return weights
