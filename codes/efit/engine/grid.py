"""The rectangular grid, and flux on it as a bicubic spline. Arrays on the grid are indexed `[z, r]`."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

MU0 = 4e-7 * np.pi

# The four uniform cubic B-splines that are not zero in a cell: a row for each power of the place in it.
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


class Grid:
    def __init__(self, r_m: Array, z_m: Array) -> None:
        self.r, self.z = r_m, z_m
        self.shape = (len(z_m), len(r_m))
        self.r0, self.z0 = float(r_m[0]), float(z_m[0])
        self.dr, self.dz = float(r_m[1] - r_m[0]), float(z_m[1] - z_m[0])
        self.cell_m2 = self.dr * self.dz
        self.node_r, self.node_z = (nodes.ravel() for nodes in np.meshgrid(r_m, z_m))
        self._interpolate_r, self._interpolate_z = _not_a_knot(len(r_m)).T, _not_a_knot(len(z_m))
        self._slope_r = self._interpolate_r[:, 2:] - self._interpolate_r[:, :-2]
        self._slope_z = self._interpolate_z[2:] - self._interpolate_z[:-2]
        self._patch = (np.arange(4)[:, None] * (len(r_m) + 2) + np.arange(4))[..., None]

    def coefficients(self, values: Array) -> Array:
        return self._interpolate_z @ values @ self._interpolate_r

    def d_dr(self, values: Array) -> Array:
        return values @ self._slope_r / (2 * self.dr)

    def d_dz(self, values: Array) -> Array:
        return self._slope_z @ values / (2 * self.dz)

    def locate(self, r: Array, z: Array) -> tuple[Indices, Array]:
        """The 4 × 4 coefficients that bear on each point, and the powers of its place in its cell."""
        place = np.array([(z - self.z0) / self.dz, (r - self.r0) / self.dr]).reshape(2, -1)
        cell = np.minimum(np.maximum(place.astype(np.intp), 0), [[len(self.z) - 2], [len(self.r) - 2]])
        powers = np.empty((2, 4, place.shape[1]))
        powers[:, 0], powers[:, 1] = 1, place - cell
        powers[:, 2] = powers[:, 1] ** 2
        powers[:, 3] = powers[:, 2] * powers[:, 1]
        return cell[0] * (len(self.r) + 2) + cell[1] + self._patch, powers


class Points:
    """Places at which splines on one grid are evaluated."""

    def __init__(self, grid: Grid, r: Array, z: Array) -> None:
        self._shape, self._grid = r.shape, grid
        self._patches, self._powers = grid.locate(r, z)
        self._z_weights, self._r_weights = _CUBIC.T @ self._powers

    def values(self, spline: "Spline") -> Array:
        return self._sum(spline.coefficients.take(self._patches), self._z_weights, self._r_weights)

    def values_and_slopes(self, spline: "Spline") -> tuple[Array, Array, Array]:
        patches = spline.coefficients.take(self._patches)
        z_slopes, r_slopes = (_CUBIC[1:].T * [1, 2, 3]) @ self._powers[:, :3]
        return (
            self._sum(patches, self._z_weights, self._r_weights),
            self._sum(patches, self._z_weights, r_slopes) / self._grid.dr,
            self._sum(patches, z_slopes, self._r_weights) / self._grid.dz,
        )

    def _sum(self, patches: Array, z_weights: Array, r_weights: Array) -> Array:
        total: Array = np.einsum("ijn,in,jn->n", patches, z_weights, r_weights)
        return total.reshape(self._shape)


class Null(NamedTuple):
    """A point where the poloidal field vanishes, with the flux and its second derivatives there."""

    r: float
    z: float
    psi: float
    d_rr: float
    d_rz: float
    d_zz: float

    @property
    def is_saddle(self) -> bool:
        return self.d_rr * self.d_zz < self.d_rz**2


class Spline:
    """scipy's splines take longer to import than this engine takes over twenty slices."""

    def __init__(self, grid: Grid, values: Array) -> None:
        self.grid, self.values = grid, values
        self.coefficients = grid.coefficients(values)

    def __call__(self, r: Array, z: Array) -> Array:
        return Points(self.grid, r, z).values(self)

    def null_near(self, r: float, z: float) -> Null | None:
        """By Newton's method, which may stray no more than three cells."""
        grid = self.grid
        x, y = start = (r - grid.r0) / grid.dr, (z - grid.z0) / grid.dz
        for _ in range(12):
            column, row = int(x), int(y)
            strayed = max(abs(x - start[0]), abs(y - start[1])) > 3
            if strayed or not (0 <= x < grid.shape[1] - 1 and 0 <= y < grid.shape[0] - 1):
                return None
            patch = self.coefficients[row : row + 4, column : column + 4].tolist()
            values, slopes, bends = zip(*[_cubic(x - column, *line) for line in patch], strict=True)
            psi, d_y, d_yy = _cubic(y - row, *values)
            d_x, d_xy, _ = _cubic(y - row, *slopes)
            d_xx = _cubic(y - row, *bends)[0]
            determinant = d_xx * d_yy - d_xy**2
            if not determinant:
                return None
            step_x, step_y = (d_xy * d_y - d_yy * d_x) / determinant, (d_xy * d_x - d_xx * d_y) / determinant
            x, y = x + step_x, y + step_y
            if abs(step_x) + abs(step_y) < 2e-3:
                return Null(
                    grid.r0 + x * grid.dr,
                    grid.z0 + y * grid.dz,
                    psi + (d_x * step_x + d_y * step_y) / 2,
                    d_xx / grid.dr**2,
                    d_xy / grid.cell_m2,
                    d_yy / grid.dz**2,
                )
        return None


def _cubic(t: float, a: float, b: float, c: float, d: float) -> tuple[float, float, float]:
    """A cell's value and two derivatives. For one point, plain floats are several times faster than numpy."""
    first, second, third = (c - a) / 2, a - 2 * b + c, d - a + 3 * (b - c)
    value = b + second / 6 + t * (first + t * (second / 2 + t * third / 6))
    return value, first + t * (second + t * third / 2), second + t * third


def _not_a_knot(size: int) -> Array:
    """The matrix from values at the nodes to the coefficients of the spline through them."""
    return np.ascontiguousarray(_solve_ends(size, [1, -4, 6, -4, 1])[:, :size])


@cache
def profile_weights(size: int, place: float) -> Array:
    """For a spline through evenly spaced values, at a place from 0 to 1.

    As in EFIT, its third derivative at each end is that of the cubic through the four values there.
    """
    third = [-1, 3, -3, 1]
    inverse = _solve_ends(size, third)
    inverse[:, :4] += inverse[:, -2:-1] * third
    inverse[:, size - 4 : size] += inverse[:, -1:] * third
    cell, t = divmod(place * (size - 1), 1)
    weights: Array = t ** np.arange(4) @ _CUBIC @ inverse[int(cell) : int(cell) + 4, :size]
    return weights


def _solve_ends(size: int, difference: list[int]) -> Array:
    """Coefficients from the values at the nodes, and from this difference of coefficients at each end."""
    conditions = np.zeros((size + 2, size + 2))
    for offset, weight in enumerate(_CUBIC[0]):
        conditions[:size] += weight * np.eye(size, size + 2, offset)
    conditions[size, : len(difference)] = conditions[size + 1, -len(difference) :] = difference
    return np.asarray(np.linalg.inv(conditions), np.float64)
