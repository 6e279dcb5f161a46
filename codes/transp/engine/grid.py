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
