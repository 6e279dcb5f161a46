"""A power balance of the whole plasma, which sets the pressure of its equilibria and its loop voltage."""

from dataclasses import dataclass

import numpy as np
from scipy.constants import elementary_charge

from intershot.simulator.tokamak import design
from intershot.simulator.tokamak.fields import Array
from intershot.simulator.tokamak.scenario import FIRST_S, Scenario

IMPURITY_CHARGE = 6

_STEP_S = 0.002
_ABSORBED_FRACTION = 0.9
"""Of the beams' power. The rest shines through or is born on lost orbits."""
_INTERNAL_INDUCTANCE_H = 0.9e-6
_RADIATED_FRACTION = 0.2
_OHMIC_TO_IONS, _AUXILIARY_TO_ELECTRONS = 0.22, 0.17
"""What collisions pass on of each heating. The beams and the ICRF heat mostly ions."""
_EXCHANGE_LAG_S = 0.06


@dataclass(frozen=True)
class PowerBalance:
    time_s: Array
    thermal_energy_j: Array
    fast_energy_j: Array
    exchange_w: Array
    """From the electrons to the ions."""
    radiated_power_w: Array
    loop_voltage_v: Array


def ions_per_electron(zeff: float) -> float:
    """For deuterium with one impurity."""
    return 1 - (zeff - 1) / IMPURITY_CHARGE


def balance_power(scenario: Scenario) -> PowerBalance:
    time_s = np.arange(FIRST_S, scenario.last_s + _STEP_S / 2, _STEP_S).round(3)
    shape = scenario.flat_top_shape
    area_m2 = np.pi * shape.minor_radius_m**2 * shape.elongation
    circumference_m = 2 * np.pi * design.MAJOR_RADIUS_M
    current_a, density_m3 = scenario.current_a(time_s), scenario.density_m3(time_s)
    particles = density_m3 * (1 + ions_per_electron(scenario.zeff)) * area_m2 * circumference_m
    j_per_kev = 1.5e3 * elementary_charge * particles
    # Spitzer's resistivity at 1 keV (Wesson, Tokamaks, section 2.16). Trapped electrons raise it by
    # about as much as the current's flowing in the hot core lowers it.
    ohmic_w_at_1_kev = 2.8e-8 * scenario.zeff * circumference_m / area_m2 * current_a**2
    confinement_s_at_1_mw = scenario.confinement_factor * _ipb98_s(scenario, current_a, density_m3)
    beams_w, rf_w = np.sum([beam.at(time_s) for beam in scenario.beams], axis=0), scenario.rf.at(time_s)

    history = np.empty((len(time_s), 5))
    thermal_j, fast_j, exchange_w = 0.3 * j_per_kev[0], 0.0, 0.0
    for step in range(len(time_s)):
        temperature_kev = thermal_j / j_per_kev[step]
        ohmic_w = ohmic_w_at_1_kev[step] * temperature_kev**-1.5
        from_fast_w = fast_j / max(_fast_energy_time_s(temperature_kev, density_m3[step]), _STEP_S)
        # The scaling W = τ P, with τ falling as P^-0.69, solved for the power that is lost.
        lost_w = 1e6 * (thermal_j / (1e6 * confinement_s_at_1_mw[step])) ** (1 / 0.31)
        history[step] = thermal_j, fast_j, exchange_w, ohmic_w, lost_w
        steady_w = _OHMIC_TO_IONS * ohmic_w - _AUXILIARY_TO_ELECTRONS * (from_fast_w + rf_w[step])
        exchange_w += _STEP_S * (steady_w - exchange_w) / _EXCHANGE_LAG_S
        thermal_j += _STEP_S * (ohmic_w + from_fast_w + rf_w[step] - lost_w)
        fast_j += _STEP_S * (_ABSORBED_FRACTION * beams_w[step] - from_fast_w)

    thermal, fast, exchange, ohmic, lost = history.T
    loop_voltage_v = ohmic / current_a + _INTERNAL_INDUCTANCE_H * np.gradient(current_a, time_s)
    return PowerBalance(time_s, thermal, fast, exchange, _RADIATED_FRACTION * lost, loop_voltage_v)


def _fast_energy_time_s(temperature_kev: float, density_m3: float) -> float:
    """Slowing deuterons' energy for each watt injected (Stix, Plasma Phys. 14 (1972) 367)."""
    slowing_s = 0.012 * 2 * temperature_kev**1.5 / (density_m3 / 1e20)
    parts = 1 / np.arange(1, 4)
    over_critical = np.outer(
        design.BEAM_ENERGY_KEV * parts / (18.6 * temperature_kev), (np.arange(20) + 0.5) / 20
    )
    to_electrons = 1 - (1 / (1 + over_critical**1.5)).mean(axis=1)
    return float(slowing_s / 2 * np.average(to_electrons, weights=parts * design.BEAM_FRACTIONS))


def _ipb98_s(scenario: Scenario, current_a: Array, density_m3: Array) -> Array:
    """IPB98(y,2) for deuterium at 1 MW (ITER Physics Basis, Nucl. Fusion 39 (1999) 2175)."""
    shape = scenario.flat_top_shape
    size = shape.r_m**1.97 * (shape.minor_radius_m / shape.r_m) ** 0.58 * shape.elongation**0.78
    machine = 0.0562 * scenario.toroidal_field_t**0.15 * 2**0.19 * size
    confinement_s: Array = machine * (current_a / 1e6) ** 0.93 * (density_m3 / 1e19) ** 0.41
    return confinement_s
