"""The cells that carry the plasma's current, and what a current in each cell or coil does elsewhere.

Flux is summed from Green's function, where EFIT and our engine solve a difference equation on another
grid. So agreement between them and the simulator is a check on both.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import fft

from intershot.simulator.tokamak import design
from intershot.simulator.tokamak.fields import Array, own_flux, ring_field, ring_flux

_WIDTH_M, _HEIGHT_M = 0.02, 0.025
R_M: Array = 0.91 + _WIDTH_M * np.arange(62.0)
Z_M: Array = _HEIGHT_M * np.arange(-48.0, 49.0)
CELL_R_M, CELL_Z_M = np.meshgrid(R_M, Z_M, indexing="ij")
CELL_VOLUME_M3: Array = 2 * np.pi * CELL_R_M * _WIDTH_M * _HEIGHT_M
_PADDED = fft.next_fast_len(2 * len(Z_M) - 1, real=True)


def inside_wall(r_m: Array, z_m: Array) -> np.typing.NDArray[np.bool_]:
    # The wall is convex and runs clockwise, so the inside is to the right of every side.
    (start_r, start_z), (side_r, side_z) = design.LIMITER_M[:-1].T, np.diff(design.LIMITER_M, axis=0).T
    return np.asarray(
        (side_r * (z_m[..., None] - start_z) < side_z * (r_m[..., None] - start_r)).all(axis=-1)
    )


IN_VESSEL = inside_wall(CELL_R_M, CELL_Z_M)


def plasma_flux(cell_currents_a: Array) -> Array:
    """Wb/rad at every cell. The response depends on heights only by their difference: a convolution."""
    spectrum = fft.rfft(cell_currents_a, _PADDED).T.copy()
    product = _flux_spectrum() @ spectrum.view(float).reshape(*spectrum.shape, 2)
    return np.asarray(fft.irfft(product.view(complex)[..., 0].T, _PADDED)[:, : len(Z_M)], dtype=float)


@cache
def _flux_spectrum() -> Array:
    rows_apart = np.arange(_PADDED // 2 + 1)
    flux = ring_flux(R_M[:, None], _HEIGHT_M * rows_apart[:, None, None], R_M, 0.0)
    np.fill_diagonal(flux[0], own_flux(R_M, _WIDTH_M, _HEIGHT_M))
    both_ways = flux[np.minimum(np.arange(_PADDED), _PADDED - np.arange(_PADDED))]
    return np.ascontiguousarray(fft.rfft(both_ways, axis=0).real, dtype=float)


def _for_each_coil(response: Callable[[Array, Array], Array]) -> Array:
    rings = (coil.filaments() for coil in design.COILS)
    return np.stack([response(r_m, z_m) @ turns for r_m, z_m, turns in rings], axis=-1)


@cache
def coil_flux() -> Array:
    """Wb/rad at every cell for an ampere in each coil."""
    return _for_each_coil(lambda r_m, z_m: ring_flux(CELL_R_M[..., None], CELL_Z_M[..., None], r_m, z_m))


def sensor_readings(coil_currents_a: Array, cell_currents_a: Array) -> Array:
    """What ideal probes (T) and then loops (Wb/rad) read. Time runs along the first axis of all three."""
    from_coils, from_cells = _sensor_responses()
    return coil_currents_a @ from_coils.T + cell_currents_a[:, IN_VESSEL] @ from_cells.T


@cache
def _sensor_responses() -> tuple[Array, Array]:
    return _for_each_coil(_sensed), _sensed(CELL_R_M[IN_VESSEL], CELL_Z_M[IN_VESSEL])


def _sensed(r_m: Array, z_m: Array) -> Array:
    angle_rad = design.PROBE_ANGLE_RAD[:, None]
    along_m = design.PROBE_LENGTH_M / 2 * np.polynomial.legendre.leggauss(2)[0][:, None, None]
    probe_r_m = design.PROBE_R_M[:, None] + along_m * np.cos(angle_rad)
    probe_z_m = design.PROBE_Z_M[:, None] + along_m * np.sin(angle_rad)
    probes = ring_field(probe_r_m, probe_z_m, angle_rad, r_m, z_m).mean(axis=0)
    return np.vstack([probes, ring_flux(design.LOOP_R_M[:, None], design.LOOP_Z_M[:, None], r_m, z_m)])
