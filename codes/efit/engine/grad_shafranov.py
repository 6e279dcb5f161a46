"""The flux of the plasma's own current, in free space."""

import numpy as np

from codes.efit.engine.grid import MU0, Array, Grid


class GradShafranov:
    """Solves Δ*ψ = −μ₀ R j by central differences, with edge values from Green functions (Lao et al. 1985).

    The operator is a sum of one in R and one in Z, so their eigenvectors make it diagonal.
    """

    def __init__(self, grid: Grid, floor_flux: Array) -> None:
        """`floor_flux[node, column]` is the flux that an ampere at a node makes on the grid's lowest row."""
        height, width = grid.shape
        self._grid, self._floor = grid, floor_flux
        # Flux depends on the difference in height alone, so the same table serves for the other three edges.
        self._sides = floor_flux[:, [0, -1]].reshape(height, width, 2).transpose(2, 1, 0).copy()
        rows = np.arange(height)
        self._by_height = rows[:, None] * height + np.abs(rows[:, None] - rows)

        r = grid.r[1:-1]
        self._source = -MU0 * r / grid.cell_m2
        self._inward, self._outward = ((1 + side * grid.dr / (2 * r)) / grid.dr**2 for side in (1, -1))
        # Scaling each column makes the radial operator symmetric.
        scale = np.cumprod(np.sqrt(np.append(1, self._inward[1:] / self._outward[:-1])))
        r_values, r_modes = _modes(-2 / grid.dr**2, np.sqrt(self._inward[1:] * self._outward[:-1]))
        z_values, self._z_modes = _modes(-2 / grid.dz**2, np.full(height - 3, grid.dz**-2))
        self._to_modes, self._from_modes = r_modes / scale[:, None], r_modes.T * scale
        self._inverse = 1 / (z_values[:, None] + r_values)

    def __call__(self, current_a: Array) -> Array:
        """From the current in each node's cell."""
        psi = np.empty(self._grid.shape)
        height, width = psi.shape
        has_current = np.asarray(current_a.any(axis=1))
        below, above = int(has_current.argmax()), int(has_current[::-1].argmax())
        band = current_a[below : height - above].astype(self._floor.dtype)
        psi[0] = band.ravel() @ self._floor[below * width :][: band.size]
        psi[-1] = band[::-1].ravel() @ self._floor[above * width :][: band.size]
        by_height = self._by_height[below : height - above] - below * height
        sides = (band @ self._sides).reshape(2, -1).take(by_height, axis=1)
        psi[:, 0], psi[:, -1] = sides.sum(axis=1)

        source = current_a[1:-1, 1:-1] * self._source
        source[0] -= psi[0, 1:-1] / self._grid.dz**2
        source[-1] -= psi[-1, 1:-1] / self._grid.dz**2
        source[:, 0] -= psi[1:-1, 0] * self._inward[0]
        source[:, -1] -= psi[1:-1, -1] * self._outward[-1]
        amplitudes = self._z_modes.T @ source @ self._to_modes * self._inverse
        psi[1:-1, 1:-1] = self._z_modes @ amplitudes @ self._from_modes
        return psi


def _modes(diagonal: float, beside: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(diagonal * np.eye(len(beside) + 1) + np.diag(beside, -1))
    return values, vectors
