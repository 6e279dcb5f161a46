"""Which fast ions stay inside the plasma on their first orbit."""

from dataclasses import dataclass

import numpy as np

from codes.transp.engine.geometry import Geometry
from codes.transp.engine.grid import Array, per_zone
from codes.transp.engine.plasma import AMU_KG, CHARGE_C
from codes.transp.interpolation import interpolate_rows


@dataclass(frozen=True)
class Field:
    geometry: Geometry
    poloidal_flux_wb_rad: Array
    """On edges, from zero on the axis."""
    r_bt_tm: Array


def least_lost_momentum(field: Field, rho: Array, r_m: Array, pitch: Array) -> Array:
    """Momentum over charge, in T·m, above which an ion is lost, for births indexed [time, ray, step].

    `pitch` is the share of its speed along the plasma current. Its canonical toroidal momentum and magnetic
    moment are conserved (Rome and Peng, Nucl. Fusion 19 (1979) 1193), so it is furthest out on the midplane:
    inboard if it circulates against the current, else outboard. It is lost if it gyrates past the boundary.
    """
    geometry, flux = field.geometry, np.pad(field.poloidal_flux_wb_rad, ((0, 0), (1, 0)))
    born = interpolate_rows(rho.reshape(len(rho), -1), np.linspace(0, 1, flux.shape[1]), flux)
    room = flux[:, -1:, None] - born.reshape(rho.shape)

    major, minor = geometry.major_radius_m[:, -1:, None], geometry.minor_radius_m[:, -1:, None]
    across = (1 - pitch**2) * r_m
    side = np.where((pitch < 0) & (across < major - minor), -1, 1)
    edge_r = major + side * minor
    across = np.minimum(across / edge_r, 1)
    drift = side * edge_r * np.sqrt(1 - across) - r_m * pitch
    flux_per_m = (per_zone(flux)[:, -1] / per_zone(geometry.minor_radius_m)[:, -1])[:, None, None]
    gyration = flux_per_m * np.sqrt(across) * edge_r / field.r_bt_tm[:, None, None]
    return np.asarray(room / np.maximum(drift + gyration, 1e-9))


def momentum_tm(energy_ev: Array, mass_amu: float) -> Array:
    """Over the charge of a hydrogen ion."""
    return np.sqrt(2 * mass_amu * AMU_KG * energy_ev / CHARGE_C)
