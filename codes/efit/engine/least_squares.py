"""Least squares as EFIT poses them: without the directions that the measurements hardly see."""

import contextlib

import numpy as np

from codes.efit.engine.errors import InputError
from codes.efit.engine.grid import Array

_MOST_CONDITION = 1e6
"""The normal equations square the condition number, and past this lose too many digits."""
_ROUNDING = 1e-14


def least_squares(matrix: Array, wanted: Array, cutoff: float, equilibrate: bool = False) -> Array:
    """Singular values below `cutoff` times the largest are dropped, after scaling the columns if asked."""
    if not np.isfinite(matrix.sum() + wanted.sum()):
        raise InputError("A constraint has a value that is not a finite number")
    if equilibrate:
        size = np.abs(matrix[matrix.any(axis=1)])
        scale: Array = 1 / np.maximum((size / size.max(axis=1, keepdims=True)).max(axis=0), 1e-30)
        return scale * least_squares(matrix * scale, wanted, cutoff)

    normal = matrix.T @ matrix
    with contextlib.suppress(np.linalg.LinAlgError, FloatingPointError):
        inverse = np.linalg.inv(normal)
        # The traces bound the squared condition number. Below the cutoff's, the SVD would drop nothing.
        if 0 < normal.trace() * np.abs(inverse.diagonal()).sum() < max(cutoff, 1 / _MOST_CONDITION) ** -2:
            unknowns: Array = inverse @ (wanted @ matrix)
            return unknowns + inverse @ ((wanted - matrix @ unknowns) @ matrix)
    return np.asarray(np.linalg.lstsq(matrix, wanted, rcond=cutoff)[0], np.float64)


def constrained_least_squares(matrix: Array, wanted: Array, rows: Array, targets: Array) -> Array:
    """The best fit among those with `rows @ unknowns == targets`. Here EFIT drops no direction."""
    met, _, rank, _ = np.linalg.lstsq(rows, targets)
    if not np.allclose(rows @ met, targets, rtol=0, atol=1e-6 * np.abs(targets).max()):
        raise InputError("The values that a spline is given at its knots contradict each other")
    free = np.linalg.svd(rows)[2][rank:].T
    unknowns: Array = met + free @ least_squares(matrix @ free, wanted - matrix @ met, _ROUNDING)
    return unknowns
