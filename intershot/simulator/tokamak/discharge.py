"""A shot's plasma from breakdown to its end, as a row of equilibria."""

from dataclasses import dataclass

import numpy as np
from scipy.integrate import cumulative_trapezoid

from intershot.simulator.tokamak import mesh
from intershot.simulator.tokamak.control import Controller
from intershot.simulator.tokamak.equilibrium import Equilibrium, Request, solve
from intershot.simulator.tokamak.fields import Array
from intershot.simulator.tokamak.heating import PowerBalance, balance_power
from intershot.simulator.tokamak.scenario import FIRST_S, STEP_S, Scenario

_FLUX_AT_BREAKDOWN = 0.25
"""Wb/rad that the coils have stored by then."""
_BREAKDOWN_VOLTAGE_V = 5.0
_COIL_RAMP_S = 0.25


@dataclass(frozen=True)
class Currents:
    """Amperes in each coil and each cell of the mesh: linear between these times, and zero outside."""

    time_s: Array
    coils_a: Array
    cells_a: Array


@dataclass(frozen=True)
class Discharge:
    scenario: Scenario
    power: PowerBalance
    time_s: Array
    equilibria: list[Equilibrium]

    def currents(self) -> Currents:
        before_a = _coils_without_plasma_a(self.scenario, _FLUX_AT_BREAKDOWN)
        after_a = _coils_without_plasma_a(self.scenario, self.equilibria[-1].flux_map.boundary_flux)
        end_s = self.scenario.last_s + STEP_S
        coils_a = np.array([before_a, *(each.coil_currents_a for each in self.equilibria), after_a])
        cells_a = np.array([each.cell_currents_a for each in self.equilibria])
        return Currents(
            np.array([-_COIL_RAMP_S, 0.0, *self.time_s, end_s, end_s + _COIL_RAMP_S]),
            np.pad(coils_a, [(1, 1), (0, 0)]),
            np.pad(cells_a, [(2, 2), (0, 0), (0, 0)]),
        )


def fizzle(scenario: Scenario) -> Currents:
    """The coils fire, but the gas does not break down."""
    coils_a = np.outer([0, 1, 0], _coils_without_plasma_a(scenario, _FLUX_AT_BREAKDOWN))
    return Currents(
        np.array([-_COIL_RAMP_S, 0.0, _COIL_RAMP_S]), coils_a, np.zeros((3, *mesh.CELL_R_M.shape))
    )


def _coils_without_plasma_a(scenario: Scenario, flux: float) -> Array:
    """Currents that fill the vessel with that flux and almost no field."""
    return Controller(scenario.shape(FIRST_S), flux).coil_currents_a(np.zeros_like(mesh.CELL_R_M))


def run_discharge(scenario: Scenario, steps: int | None = None) -> Discharge:
    """With `steps`, only its first so many equilibria."""
    power, times_s = balance_power(scenario), scenario.times_s()[:steps]
    spent_wb = _BREAKDOWN_VOLTAGE_V * FIRST_S + cumulative_trapezoid(
        power.loop_voltage_v, power.time_s, initial=0
    )
    equilibria: list[Equilibrium] = []
    for time_s in times_s:
        request = Request(
            shape=scenario.shape(time_s),
            current_a=float(scenario.current_a(time_s)),
            stored_energy_j=np.interp(time_s, power.time_s, power.thermal_energy_j + power.fast_energy_j),
            current_peaking=float(scenario.current_peaking(time_s)),
            boundary_flux=_FLUX_AT_BREAKDOWN - np.interp(time_s, power.time_s, spent_wb) / (2 * np.pi),
        )
        equilibria.append(solve(request, equilibria[-1].cell_currents_a if equilibria else None))
    return Discharge(scenario, power, times_s, equilibria)
