"""Interpolation of whole tables at once, for the preparation and the open engine."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def resample(known_x: Array, rows: Array, x: Array) -> Array:
    """Linear along the first axis of `rows`, holding the ends."""
    position = np.interp(x, known_x, np.arange(len(known_x)))
    before = position.astype(int)
    after = np.minimum(before + 1, len(known_x) - 1)
    weight = (position - before).reshape(*position.shape, *[1] * (rows.ndim - 1))
    return np.asarray(rows[before] * (1 - weight) + rows[after] * weight)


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
