"""The profile diagnostics and heating systems, whose data come later than the magnetics."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.constants import elementary_charge
from scipy.interpolate import make_interp_spline

from connectors.signals import Signal
from intershot.simulator.tokamak import design, mesh
from intershot.simulator.tokamak.discharge import Discharge
from intershot.simulator.tokamak.fields import Array
from intershot.simulator.tokamak.heating import ions_per_electron

_MEAN_FAST_ENERGY_KEV = design.BEAM_ENERGY_KEV / 3
"""Roughly, over the beam's three energies and the ions' slowing down."""
_OUTLIER_CHANCE = 0.005
_EDGE_DECAY = 0.05
"""In normalised flux, outside the boundary."""
_TRACE_TIME_S: Array = np.arange(-100, 3601) / 1000


@dataclass(frozen=True)
class _System:
    """A row of channels across the plasma."""

    name: str
    r_m: Array
    z_m: Array
    period_s: float


@dataclass(frozen=True)
class _Profile:
    system: _System
    node: str
    units: str
    per_unit: float
    """The size of one of those units in eV, m⁻³ or rad/s."""
    relative_error: float
    least_error: float

    @property
    def path(self) -> str:
        return f".{self.system.name}:{self.node}"


_THOMSON = _System("THOMSON", np.linspace(1.0, 2.02, 48), np.linspace(-0.02, 0.06, 48), 0.005)
_CHARGE_EXCHANGE = _System("CER", np.linspace(1.04, 1.99, 32), np.full(32, 0.02), 0.005)
_PROFILES = {
    "electron_density": _Profile(_THOMSON, "NE", "m^-3", 1.0, 0.015, 2e17),
    "electron_temperature": _Profile(_THOMSON, "TE", "eV", 1.0, 0.025, 3.0),
    "ion_temperature": _Profile(_CHARGE_EXCHANGE, "TI", "keV", 1e3, 0.025, 0.005),
    "rotation": _Profile(_CHARGE_EXCHANGE, "OMEGA", "krad/s", 1e3, 0.05, 0.3),
}


def measure_kinetics(discharge: Discharge, random: np.random.Generator) -> dict[str, Signal]:
    nodes = _traces(discharge, random)
    for system in (_THOMSON, _CHARGE_EXCHANGE):
        nodes[f".{system.name}:R"] = Signal(system.r_m, "m")
        nodes[f".{system.name}:Z"] = Signal(system.z_m, "m")
        time_s = np.arange(discharge.time_s[0], discharge.time_s[-1] + 1e-6, system.period_s).round(3)
        axes = (Signal(1e3 * time_s, "ms"), Signal(system.r_m, "m"))
        for quantity, known in _true_profiles(discharge, system).items():
            profile = _PROFILES[quantity]
            if profile.system is system:
                exact = make_interp_spline(discharge.time_s, known / profile.per_unit, k=1)(time_s).T
                errors = np.hypot(profile.relative_error * exact, profile.least_error)
                values = abs(exact + errors * random.standard_normal(exact.shape))
                values *= np.where(random.random(exact.shape) < _OUTLIER_CHANCE, 2.5, 1)
                nodes[profile.path] = Signal(values.astype(np.float32), profile.units, axes)
                nodes[f"{profile.path}_ERR"] = Signal(errors.astype(np.float32), profile.units, axes)
    return nodes


def _true_profiles(discharge: Discharge, system: _System) -> dict[str, Array]:
    """Each quantity by equilibrium and channel. Electrons and ions share the thermal part of the pressure."""
    scenario, power, time_s = discharge.scenario, discharge.power, discharge.time_s
    thermal_part = np.interp(time_s, power.time_s, 1 / (1 + power.fast_energy_j / power.thermal_energy_j))
    flux, density_m3, pressure_pa = np.empty((3, len(time_s), len(system.r_m)))
    for row, equilibrium in enumerate(discharge.equilibria):
        cells = equilibrium.flux_map.normalised_cells()
        mean = np.average(_density_shape(cells), weights=mesh.CELL_VOLUME_M3 * (cells < 1))
        flux[row] = equilibrium.flux_map.normalised(system.r_m, system.z_m).clip(0)
        density_m3[row] = scenario.density_m3(time_s[row]) / mean * _density_shape(flux[row])
        pressure_pa[row] = equilibrium.pressure_pa(flux[row])

    fast_part = 1 - thermal_part[:, None]
    fast_ions_m3 = 1.5 * fast_part * pressure_pa / (1e3 * elementary_charge * _MEAN_FAST_ENERGY_KEV)
    ions_m3 = ions_per_electron(scenario.zeff) * density_m3 - fast_ions_m3
    thermal_ev_m3 = (1 - fast_part) * pressure_pa / elementary_charge
    # The temperatures differ by what it takes to carry the exchange, which is spread as the pressure is.
    exchange_per_s = np.interp(time_s, power.time_s, power.exchange_w / power.thermal_energy_j)[:, None]
    equilibration_s = _equilibration_s(thermal_ev_m3 / (density_m3 + ions_m3), density_m3)
    ti_over_te = np.exp(-2 * exchange_per_s * equilibration_s)
    te_ev = thermal_ev_m3 / (density_m3 + ions_m3 * ti_over_te)
    outside = np.exp(-(flux - 1).clip(0) / _EDGE_DECAY)
    return {
        "electron_density": density_m3 * outside,
        "electron_temperature": te_ev * outside,
        "ion_temperature": te_ev * ti_over_te * outside,
        "rotation": (1e4 + 5e5 * fast_part) * (1 - 0.9 * flux.clip(0, 1)) ** 1.5 * outside,
    }


def _equilibration_s(temperature_ev: Array, density_m3: Array) -> Array:
    """Spitzer's time for electrons to share their energy with deuterons, for a Coulomb logarithm of 16."""
    return 3.9e13 * temperature_ev**1.5 / density_m3


def _density_shape(normalised_flux: Array) -> Array:
    return 1 - 0.7 * np.clip(normalised_flux, 0, 1) ** 1.5


def _traces(discharge: Discharge, random: np.random.Generator) -> dict[str, Signal]:
    scenario, power = discharge.scenario, discharge.power
    axes = (Signal(_TRACE_TIME_S, "s"),)

    def trace(exact: Array, units: str, relative_noise: float) -> Signal:
        noisy = exact * random.normal(1, relative_noise, len(exact))
        return Signal(noisy.astype(np.float32), units, axes)

    def in_plasma(values: Array) -> Array:
        return np.interp(_TRACE_TIME_S, power.time_s, values, left=0, right=0)

    return {
        ".BREMS:ZEFF": trace(np.full_like(_TRACE_TIME_S, scenario.zeff), "1", 0.05),
        ".BOLOMETER:PRAD": trace(in_plasma(power.radiated_power_w) / 1e3, "kW", 0.05),
        ".ICRF:POWER": trace(scenario.rf.at(_TRACE_TIME_S) / 1e3, "kW", 0.01),
        ".SURFACE:VLOOP": trace(in_plasma(power.loop_voltage_v), "V", 0.05),
    } | {
        f".NBI:POWER{number}": trace(beam.at(_TRACE_TIME_S) / 1e6, "MW", 0.01)
        for number, beam in enumerate(scenario.beams, 1)
    }


def transp_setup(tree: str) -> dict[str, Any]:
    """Where the `transp` code finds these signals."""
    top = f"\\{tree}::TOP"
    profiles = {
        quantity: {
            profile.system.name.lower(): {
                "values": top + profile.path,
                "errors": f"{top}{profile.path}_ERR",
                "r": {"expression": f"{top}.{profile.system.name}:R", "axes": 0},
                "z": {"expression": f"{top}.{profile.system.name}:Z", "axes": 0},
            }
        }
        for quantity, profile in _PROFILES.items()
    }
    beams = {
        f"beam{number}": {
            "power": f"{top}.NBI:POWER{number}",
            "energy_kev": design.BEAM_ENERGY_KEV,
            "full_fraction": design.BEAM_FRACTIONS[0],
            "half_fraction": design.BEAM_FRACTIONS[1],
            "tangency_radius_m": radius_m,
            "co_current": True,
        }
        for number, radius_m in enumerate(design.BEAM_TANGENCY_RADII_M, 1)
    }
    return profiles | {
        "loop_voltage": f"{top}.SURFACE:VLOOP",
        "zeff": {"bremsstrahlung": {"values": f"{top}.BREMS:ZEFF"}},
        "radiation": {"bolometer": {"values": f"{top}.BOLOMETER:PRAD"}},
        "beams": beams,
        "icrf": {"antenna": f"{top}.ICRF:POWER"},
    }
