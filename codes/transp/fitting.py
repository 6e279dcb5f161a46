"""Outlier rejection in time, and a robust fit of profiles in radius.

The fit is a penalised cubic B-spline (Eilers and Marx, Stat. Sci. 11 (1996) 89) in rho squared, which makes
it flat on the axis and finest at the edge, where pedestals are.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from codes.transp.series import Array, Mask

_INTERVALS = 24
_REWEIGHTINGS = 5
_SIGMAS_PER_MEDIAN = 1.4826
_LEAST_SCATTER = 0.02
"""Relative. Without it, the small misfits of very clean data would pass for outliers."""


def find_spikes(values: Array, sigmas: float) -> Mask:
    """The samples of one channel that lie far from their neighbours' median, which follows a true step."""
    if len(values) < 5:
        return np.zeros(len(values), bool)
    # The two samples at either end are judged by a line through the medians further in.
    medians = np.sort(sliding_window_view(values, 5), axis=1)[:, 2]
    expected = np.pad(medians, 2, mode="reflect", reflect_type="odd")
    level = np.abs(expected) + 0.1 * np.median(np.abs(expected)) + np.finfo(float).tiny
    scatter = _SIGMAS_PER_MEDIAN * np.median(np.abs(np.diff(values, 2)) / level[1:-1]) / np.sqrt(6)
    spikes: Mask = np.abs(values - expected) > sigmas * max(scatter, _LEAST_SCATTER) * level
    return spikes


def fit_profiles(
    rho: Array, values: Array, weights: Array, at_rho: Array, smoothing_rho: float, sigmas: float
) -> tuple[Array, Mask]:
    """The fit at `at_rho` for each time, and the points left out as outliers.

    Arrays are indexed [time][channel]. `weights` are inverse squares of relative errors, 0 for no point.
    """
    basis = _basis(rho)
    curvature = np.diff(np.eye(_INTERVALS + 3), 2, axis=0)
    penalty = (smoothing_rho**4 * _INTERVALS**3) * curvature.T @ curvature + 1e-12 * np.eye(_INTERVALS + 3)
    is_point = weights > 0

    def solve(weight: Array) -> Array:
        weighted = basis.mT * (weight / weight.sum(axis=1, keepdims=True))[:, None, :]
        return np.linalg.solve(weighted @ basis + penalty, weighted @ values[..., None])

    weight = weights
    typical = _median(np.abs(values), is_point) + np.finfo(np.float32).tiny
    for _ in range(_REWEIGHTINGS):
        fit = (basis @ solve(weight))[..., 0]
        level = np.abs(fit) / typical + 0.3
        misfit = np.abs(values - fit) / (level * typical) * np.sqrt(weights / _median(weights, is_point))
        misfit /= np.maximum(_SIGMAS_PER_MEDIAN * _median(misfit, is_point), _LEAST_SCATTER)
        weight = weights / level**2 / (1 + (2 * misfit / sigmas) ** 2)
    outliers = is_point & (misfit > sigmas)
    return (_basis(at_rho) @ solve(weights / level**2 * ~outliers))[..., 0], outliers


def _basis(rho: Array) -> Array:
    distance = np.abs(np.clip(rho, 0, 1)[..., None] ** 2 * _INTERVALS - np.arange(-1, _INTERVALS + 2))
    outer, inner = np.maximum(2 - distance, 0), np.maximum(1 - distance, 0)
    basis: Array = (outer * outer * outer - 4 * inner * inner * inner) / 6
    return basis


def _median(values: Array, where: Mask) -> Array:
    ordered = np.sort(np.where(where, values, np.inf), axis=1)
    return np.take_along_axis(ordered, where.sum(axis=1, keepdims=True) // 2, axis=1)
