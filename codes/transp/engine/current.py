"""The plasma current's profile and the ohmic heating that it gives.

Equation numbers are those of Sauter, Angioni and Lin-Liu, Phys. Plasmas 6 (1999) 2834, with its erratum,
Phys. Plasmas 9 (2002) 5140. The ions' collisionality has Zeff where the paper, for one species, has Z⁴.
"""

from dataclasses import dataclass

import numpy as np

from codes.transp.engine.geometry import Geometry
from codes.transp.engine.grid import Array, centres, edges, per_zone, to_centres
from codes.transp.engine.plasma import CHARGE_C, MU0, Plasma

_RELAXATIONS = 8
_LAST_TRUSTED_RHO = 0.9
"""q grows without bound at a separatrix, where its slope would put a false current in the coldest zones."""


@dataclass(frozen=True)
class Current:
    """Positive along the plasma current. `q` is on edges and the rest in zones."""

    q: Array
    density_a_m2: Array
    bootstrap_a_m2: Array
    resistivity_ohm_m: Array

    @property
    def ohmic_w_m3(self) -> Array:
        """E·j, where the field drives all but the bootstrap current."""
        field = self.resistivity_ohm_m * (self.density_a_m2 - self.bootstrap_a_m2)
        return np.maximum(field * self.density_a_m2, 0)


def current_from_q(geometry: Geometry, plasma: Plasma, current_a: Array, flux_wb: Array, q: Array) -> Current:
    """By Ampère's law from q and the toroidal flux. The edge carries the rest of the measured current."""
    resistivity, bootstrap = _neoclassical(geometry, plasma, flux_wb, q)
    is_core = edges(q.shape[1]) <= _LAST_TRUSTED_RHO + 1e-9
    core = per_zone(np.maximum.accumulate(_q_times_current(geometry, flux_wb) / q, axis=1)) * is_core
    edge = _conductance(geometry, resistivity) * ~is_core
    in_core = core.sum(axis=1, keepdims=True)
    rest = np.maximum(current_a[:, None] - in_core, 0)
    edge_conductance = edge.sum(axis=1, keepdims=True)
    zone_current = core * (current_a[:, None] - rest) / in_core + edge * rest / edge_conductance
    return Current(q, zone_current / geometry.zone_area_m2, bootstrap, resistivity)


def relaxed_current(geometry: Geometry, plasma: Plasma, current_a: Array, flux_wb: Array) -> Current:
    """The stationary profile, which has the same loop voltage on every surface."""
    area, total = geometry.zone_area_m2, np.maximum(current_a[:, None], 1)
    density = total / geometry.area_m2[:, -1:] * np.ones_like(area)
    for _ in range(_RELAXATIONS):
        q = _q_times_current(geometry, flux_wb) / np.cumsum(density * area, axis=1)
        resistivity, bootstrap = _neoclassical(geometry, plasma, flux_wb, q)
        bootstrap = np.maximum(bootstrap, 0)
        bootstrap *= 0.9 * total / np.maximum((bootstrap * area).sum(axis=1, keepdims=True), 0.9 * total)
        conductance = _conductance(geometry, resistivity)
        driven = total - (bootstrap * area).sum(axis=1, keepdims=True)
        density = bootstrap + driven * conductance / conductance.sum(axis=1, keepdims=True) / area
    return Current(q, density, bootstrap, resistivity)


def edge_q(geometry: Geometry, current_a: Array, flux_wb: Array) -> Array:
    return _q_times_current(geometry, flux_wb)[:, -1] / np.maximum(current_a, 1)


def poloidal_flux_wb_rad(flux_wb: Array, q: Array) -> Array:
    zones = q.shape[1]
    return np.asarray(np.cumsum(_flux_slope(flux_wb, _zone_q(q), centres(zones)), axis=1) / zones)


def _conductance(geometry: Geometry, resistivity_ohm_m: Array) -> Array:
    """Each zone's, round the torus."""
    return per_zone(geometry.area_over_r_m) / (2 * np.pi * resistivity_ohm_m)


def _flux_slope(flux_wb: Array, q: Array | float, rho: Array) -> Array:
    """d(psi)/d(rho), in Wb/rad."""
    return np.asarray(flux_wb[:, None] * rho / (np.pi * q))


def _q_times_current(geometry: Geometry, flux_wb: Array) -> Array:
    slope = _flux_slope(flux_wb, 1.0, edges(geometry.volume_m3.shape[1]))
    return geometry.ampere_metric_m * slope / (2 * np.pi * MU0)


def _zone_q(q: Array) -> Array:
    return np.concatenate([q[:, :1], 2 / (1 / q[:, 1:] + 1 / q[:, :-1])], axis=1)


def _neoclassical(
    geometry: Geometry, plasma: Plasma, flux_wb: Array, q_on_edges: Array
) -> tuple[Array, Array]:
    """Parallel resistivity, and the bootstrap current's density."""
    ne, ni, te, ti, z = plasma.ne_m3, plasma.ni_m3, plasma.te_ev, plasma.ti_ev, plasma.zeff
    q, major = _zone_q(q_on_edges), geometry.major_radius_m
    epsilon = to_centres(geometry.minor_radius_m) / major
    trapped = _trapped_fraction(epsilon, geometry.triangularity)
    nu_e = 6.921e-18 * q * major * ne * z * plasma.coulomb_log / (te**2 * epsilon**1.5)  # 18b
    ion_log = 30 - np.log(np.sqrt(np.maximum(ni, 1)) / ti**1.5)  # 18e
    nu_i = 4.9e-18 * q * major * ni * z * ion_log / (ti**2 * epsilon**1.5)  # 18c

    def effective(by_root: Array | float, by_nu: Array) -> Array:
        return np.asarray(trapped / (1 + by_root * np.sqrt(nu_e) + by_nu * nu_e))

    def l31(x: Array) -> Array:  # 14a
        return x + (1.4 * x - 1.9 * x**2 + 0.3 * x**3 + 0.2 * x**4) / (z + 1)

    spitzer = 1.9012e4 * te**1.5 / (z * (0.58 + 0.74 / (0.76 + z)) * plasma.coulomb_log)  # 18a
    x = effective(0.55 - 0.1 * trapped, 0.45 * (1 - trapped) / z**1.5)  # 13b
    conductivity = spitzer * (1 - (1 + 0.36 / z) * x + 0.59 / z * x**2 - 0.23 / z * x**3)  # 13a

    x = effective(0.26 * (1 - trapped), 0.18 * (1 - 0.37 * trapped) / np.sqrt(z))  # 15d
    y = effective(1 + 0.6 * trapped, 0.85 * (1 - 0.37 * trapped) * (1 + z))  # 15e
    l32 = (  # 15b and 15c
        ((0.05 + 0.62 * z) * (x - x**4) - (0.56 + 1.93 * z) * (y - y**4)) / (z * (1 + 0.44 * z))
        + (x**2 - x**4 - 1.2 * (x**3 - x**4)) / (1 + 0.22 * z)
        + 4.95 * (y**2 - y**4 - 0.55 * (y**3 - y**4)) / (1 + 2.48 * z)
        + 1.2 * (x**4 - y**4) / (1 + 0.5 * z)
    )
    alpha = -1.17 * (1 - trapped) / (1 - 0.22 * trapped - 0.19 * trapped**2)  # 17a
    alpha = (alpha + 0.25 * (1 - trapped**2) * np.sqrt(nu_i)) / (1 + 0.5 * np.sqrt(nu_i))
    alpha = (alpha + 0.315 * nu_i**2 * trapped**6) / (1 + 0.15 * nu_i**2 * trapped**6)  # 17b

    rho = centres(q.shape[1])
    drive = CHARGE_C * (  # 5
        l31(effective(1 - 0.1 * trapped, 0.5 * (1 - trapped) / z))
        * np.gradient(ne * te + ni * ti, rho, axis=1)
        + l32 * ne * np.gradient(te, rho, axis=1)
        + l31(effective(1 - 0.1 * trapped, 0.5 * (1 - 0.5 * trapped) / z))
        * alpha
        * ni
        * np.gradient(ti, rho, axis=1)
    )
    mean_r = geometry.zone_area_m2 / per_zone(geometry.area_over_r_m)
    return 1 / conductivity, -mean_r * drive / _flux_slope(flux_wb, q, rho)


def _trapped_fraction(epsilon: Array, triangularity: Array) -> Array:
    """Sauter, Fusion Eng. Des. 112 (2016) 633."""
    shaped = 0.67 * np.maximum(1 - 1.4 * triangularity * np.abs(triangularity), 0) * epsilon
    return np.asarray(1 - np.sqrt((1 - epsilon) / (1 + epsilon)) * (1 - shaped) / (1 + 2 * np.sqrt(shaped)))
