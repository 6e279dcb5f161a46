"""What is known of a simulated plasma, for judging an analysis of it."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.constants import mu_0
from scipy.interpolate import make_interp_spline

from intershot.simulator.tokamak import design
from intershot.simulator.tokamak.discharge import Discharge
from intershot.simulator.tokamak.equilibrium import Equilibrium
from intershot.simulator.tokamak.fields import Array


@dataclass(frozen=True)
class Truth:
    """Time runs along each array's first axis."""

    time_s: Array
    current_a: Array
    axis_r_m: Array
    axis_z_m: Array
    boundary_r_m: Array
    boundary_z_m: Array
    diverted: Array
    """1 where an X-point bounds the plasma, and 0 where the wall does."""
    volume_m3: Array
    q95: Array
    li: Array
    """⟨Bp²⟩ over the volume, divided by the square of Bp's mean along the boundary, as EFIT defines it."""
    beta_poloidal: Array
    stored_energy_j: Array
    """With the beams' fast ions."""
    thermal_energy_j: Array

    def at(self, time_s: ArrayLike) -> Self:
        """Linear between equilibria, as the signals are, and not a number outside them."""
        moments_s = np.asarray(time_s, dtype=float).round(6)
        columns = (getattr(self, field.name) for field in fields(self))
        return type(self)(
            *(make_interp_spline(self.time_s, y, k=1)(moments_s, extrapolate=False) for y in columns)
        )


def truth_of(discharge: Discharge) -> Truth:
    power, time_s = discharge.power, discharge.time_s
    thermal_j = np.interp(time_s, power.time_s, power.thermal_energy_j)
    stored_j = thermal_j + np.interp(time_s, power.time_s, power.fast_energy_j)
    r_b_toroidal_t_m = discharge.scenario.toroidal_field_t * design.MAJOR_RADIUS_M
    rows = [
        _describe(equilibrium, energy_j, r_b_toroidal_t_m)
        for equilibrium, energy_j in zip(discharge.equilibria, stored_j, strict=True)
    ]
    columns = {name: np.array([row[name] for row in rows], dtype=float) for name in rows[0]}
    return Truth(time_s=time_s, stored_energy_j=stored_j, thermal_energy_j=thermal_j, **columns)


def _describe(equilibrium: Equilibrium, energy_j: float, r_b_toroidal_t_m: float) -> dict[str, ArrayLike]:
    flux_map, currents_a = equilibrium.flux_map, equilibrium.cell_currents_a
    r_m, z_m = flux_map.surface(1.0)
    next_r_m, next_z_m = np.roll(r_m, -1), np.roll(z_m, -1)
    volume_m3 = np.pi / 3 * np.sum((r_m + next_r_m) * (r_m * next_z_m - next_r_m * z_m))
    edge_field_t = mu_0 * currents_a.sum() / np.hypot(next_r_m - r_m, next_z_m - z_m).sum()
    edge_field_energy_j = edge_field_t**2 / (2 * mu_0) * volume_m3
    # The poloidal field's energy inside the boundary is half the sum of current times flux linked there.
    field_energy_j = np.pi * np.sum(currents_a * (flux_map.flux - flux_map.boundary_flux))
    return {
        "current_a": currents_a.sum(),
        "axis_r_m": flux_map.axis[0],
        "axis_z_m": flux_map.axis[1],
        "boundary_r_m": r_m,
        "boundary_z_m": z_m,
        "diverted": flux_map.x_point is not None,
        "volume_m3": volume_m3,
        # So near the edge, F differs from the vacuum value by about a part in ten thousand.
        "q95": flux_map.safety_factor(0.95, r_b_toroidal_t_m),
        "li": field_energy_j / edge_field_energy_j,
        "beta_poloidal": energy_j / 1.5 / edge_field_energy_j,
    }
