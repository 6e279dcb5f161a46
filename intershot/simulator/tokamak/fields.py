"""The field of toroidal currents in free space (Jackson, Classical Electrodynamics, section 5.5).

Flux is per radian and has the sign of the current that makes it.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.constants import mu_0
from scipy.special import ellipe, ellipk

Array = NDArray[np.float64]

_STEP_M = 1e-4


def ring_flux(r_m: ArrayLike, z_m: ArrayLike, ring_r_m: ArrayLike, ring_z_m: ArrayLike) -> Array:
    """Wb/rad for each ampere in a thin ring."""
    product = np.multiply(r_m, ring_r_m)
    m = 4 * product / (np.add(r_m, ring_r_m) ** 2 + np.subtract(z_m, ring_z_m) ** 2)
    flux: Array = mu_0 / (2 * np.pi) * np.sqrt(product / m) * ((2 - m) * ellipk(m) - 2 * ellipe(m))
    return flux


def ring_field(r_m: Array, z_m: Array, angle_rad: Array, ring_r_m: Array, ring_z_m: Array) -> Array:
    """Tesla for each ampere in a thin ring, along a direction measured anticlockwise from outward."""
    across_r, across_z = _STEP_M * np.sin(angle_rad), -_STEP_M * np.cos(angle_rad)
    ahead = ring_flux(r_m + across_r, z_m + across_z, ring_r_m, ring_z_m)
    behind = ring_flux(r_m - across_r, z_m - across_z, ring_r_m, ring_z_m)
    return (ahead - behind) / (2 * _STEP_M * r_m)


def own_flux(r_m: Array, width_m: float, height_m: float) -> Array:
    """Wb/rad at the centre of a small rectangular section, for each ampere spread over it."""
    a, b = width_m / 2, height_m / 2
    mean_log_distance = (np.log(a**2 + b**2) - 3 + a / b * np.arctan(b / a) + b / a * np.arctan(a / b)) / 2
    flux: Array = mu_0 / (2 * np.pi) * r_m * (np.log(8 * r_m) - mean_log_distance - 2)
    return flux
