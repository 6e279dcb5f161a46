"""From fetched signals to TRANSP's inputs on one grid of times. What it would choke on is refused here."""

import math
from dataclasses import dataclass

import numpy as np

from codes.errors import NothingToAnalyseError
from codes.protocol import Signals
from codes.transp.equilibrium import RHO, THETA, Equilibrium, read_equilibrium
from codes.transp.heating import heating_inputs
from codes.transp.inputs import as_input
from codes.transp.kinetics import kinetic_inputs, too_few_channels
from codes.transp.profiles import PROFILE_RHO, Fitter, Profile
from codes.transp.series import (
    Array,
    against_time,
    average,
    distance_s,
    first_span,
    in_units,
    reach_s,
    refuse,
    trace,
)
from codes.transp.settings import PROFILES, TranspSettings
from codes.transp.setup import TranspSetup
from connectors.errors import PermanentError
from connectors.signals import Missing, Signal

MOST_STEPS = 10_000
_MOST_DISAGREEMENT = 1.5
"""The ratio between a measured current or field and the equilibrium's that shows one of them to be wrong."""


@dataclass(frozen=True)
class Prepared:
    grid_s: Array
    inputs: dict[str, Signal]
    """By trigraph. Current and field are positive, and voltage and rotation count along the current."""
    is_current_anticlockwise: bool
    is_field_anticlockwise: bool
    magnetic_energy_j: Array | None
    outliers: dict[str, int]
    shortfalls: list[str]


def prepare_inputs(
    setup: TranspSetup, settings: TranspSettings, signals: Signals, impurity_charge: float
) -> Prepared:
    step_s, name = settings.time_step_s, setup.equilibrium
    whole, unusable_s = read_equilibrium(name, signals)
    grid_s = _grid(settings, whole, name)
    equilibrium = whole.during(grid_s[0], grid_s[-1], step_s)
    grid_s, profiles = _profiles(setup, Fitter(signals, settings, equilibrium, grid_s))
    far = distance_s(whole.times_s, grid_s) > reach_s(whole.times_s, step_s)
    refuse(far, grid_s, f"{name} has no usable equilibrium")

    shortfalls = _range_shortfalls(settings, grid_s)
    if len(dropped_s := unusable_s[(unusable_s >= grid_s[0]) & (unusable_s <= grid_s[-1])]):
        shortfalls.append(f"{len(dropped_s)} of {name}'s slices are not usable, from {dropped_s[0]:.6g} s.")
    kinetics, kinetic_shortfalls = kinetic_inputs(profiles, settings, impurity_charge, grid_s)
    heating, heating_shortfalls = heating_inputs(setup, settings, signals, grid_s)
    shortfalls += kinetic_shortfalls + heating_shortfalls

    def on_grid(values: Array) -> Array:
        return average(equilibrium.times_s, values, grid_s, step_s / 2)

    def measured(key: str, units: str, fallback: Array) -> Array:
        signal = signals.get(key)
        if isinstance(signal, Missing):
            shortfalls.append(f"{key} is missing ({signal.reason}), so it is taken from {name}.")
        values = trace(key, signal, units, grid_s, step_s) if isinstance(signal, Signal) else fallback
        if (gaps := np.isnan(values)).any():
            shortfalls.append(f"{key} has no valid data {first_span(grid_s, gaps)}; there it is {name}'s.")
        return np.where(gaps, np.sign(np.nansum(values) or fallback.sum()) * np.abs(fallback), values)

    def of_one_sign(key: str, units: str, fitted: Array) -> Array:
        values = measured(key, units, fitted)
        refuse(values * np.sign(np.median(values)) <= 0, grid_s, f"{key} is zero or changes sign")
        ratio = np.abs(fitted / values)
        is_wrong = (ratio > _MOST_DISAGREEMENT) | (ratio < 1 / _MOST_DISAGREEMENT)
        refuse(is_wrong, grid_s, f"{key} and {name}'s differ by more than a factor of {_MOST_DISAGREEMENT}")
        return values

    current_a = of_one_sign("current", "A", on_grid(equilibrium.current_a))
    field_t = of_one_sign("field", "T", on_grid(equilibrium.vacuum_field_t))
    direction = np.sign(current_a[0])
    traces = {
        "CUR": np.abs(current_a),
        "RBZ": 100 * np.abs(field_t) * on_grid(equilibrium.reference_radius_m),
        "VSF": direction * measured("loop_voltage", "V", direction * on_grid(equilibrium.surface_voltage_v)),
    }
    if "OMG" in kinetics:
        kinetics["OMG"] = direction * kinetics["OMG"]
    inputs = {trigraph: as_input(trigraph, values, grid_s) for trigraph, values in (traces | heating).items()}
    inputs |= {trigraph: as_input(trigraph, rows, grid_s, PROFILE_RHO) for trigraph, rows in kinetics.items()}
    inputs |= _geometry_inputs(equilibrium) | _limiter_input(name, signals)
    outliers = {quantity: int(p.outliers.sum()) for quantity, p in profiles.items() if p.is_measured.any()}
    energy_j = _magnetic_energy_j(name, signals, grid_s)
    return Prepared(grid_s, inputs, bool(direction > 0), bool(field_t[0] > 0), energy_j, outliers, shortfalls)


def _grid(settings: TranspSettings, equilibrium: Equilibrium, name: str) -> Array:
    step_s, (first_s, last_s) = settings.time_step_s, equilibrium.times_s[[0, -1]]
    origin_s = settings.start_s or step_s  # TRANSP cannot start at zero.
    first = max(0, math.ceil((first_s - origin_s) / step_s - 1e-3))
    last = math.floor((min(last_s, settings.end_s or math.inf) - origin_s) / step_s + 1e-3)
    if last - first < 2:
        raise NothingToAnalyseError(
            f"{name} has equilibria from {first_s:.6g} to {last_s:.6g} s, "
            "which is less than two steps of the time range"
        )
    if last - first > MOST_STEPS:
        raise PermanentError(f"The run would have {last - first} steps, over {MOST_STEPS}; raise time_step_s")
    return np.round(origin_s + step_s * np.arange(first, last + 1), 6)


def _profiles(setup: TranspSetup, fitter: Fitter) -> tuple[Array, dict[str, Profile]]:
    """Every profile, over the times from the first to the last that have both of the electrons'."""
    profiles: dict[str, Profile] = {}
    for quantity in PROFILES:
        density = profiles["electron_density"].values if profiles else None
        profiles[quantity] = fitter.profile(quantity, getattr(setup, quantity), density)
    grid_s, both = fitter.grid_s, np.ones(len(fitter.grid_s), bool)
    for quantity in ("electron_density", "electron_temperature"):
        profile = profiles[quantity]
        both &= profile.is_measured & profile.is_spanned
        if both.sum() < 3:
            absent = "".join(f"; {name} is missing ({why})" for name, why in profile.missing.items())
            span = f"from {grid_s[0]:.6g} to {grid_s[-1]:.6g} s"
            raise PermanentError(f"{too_few_channels(quantity, fitter.settings)} {span}{absent}")
    first, last = np.flatnonzero(both)[[0, -1]]
    times = slice(first, last + 1)
    return grid_s[times], {quantity: profile.cut(times) for quantity, profile in profiles.items()}


def _range_shortfalls(settings: TranspSettings, grid_s: Array) -> list[str]:
    start_s, end_s, step_s = settings.start_s or grid_s[0], settings.end_s or grid_s[-1], settings.time_step_s
    if grid_s[0] - start_s < step_s / 2 and end_s - grid_s[-1] < 0.999 * step_s:
        return []
    return [
        f"The run covers {grid_s[0]:.6g} to {grid_s[-1]:.6g} s, not {start_s:.6g} to {end_s:.6g} s: "
        "the rest lacks an equilibrium or electron profiles."
    ]


def _geometry_inputs(equilibrium: Equilibrium) -> dict[str, Signal]:
    times_s, (r_m, z_m) = equilibrium.times_s.round(6), equilibrium.surfaces_m
    radius_m = np.hypot(r_m - r_m[..., :1], z_m - z_m[..., :1])
    refuse(np.diff(radius_m).min(axis=(1, 2)) <= 0, times_s, "The equilibrium's flux surfaces are not nested")
    return {
        "RFS": as_input("RFS", 100 * r_m, times_s, THETA, RHO),
        "ZFS": as_input("ZFS", 100 * z_m, times_s, THETA, RHO),
        "TRF": as_input("TRF", equilibrium.toroidal_flux_wb, times_s),
        "PLF": as_input("PLF", equilibrium.poloidal_flux_wb_per_rad, times_s),
        "QPR": as_input("QPR", np.abs(equilibrium.on_rho("QPSI")), times_s, RHO),
        "GRB": as_input("GRB", 100 * np.abs(equilibrium.on_rho("FPOL")), times_s, RHO),
        "PRS": as_input("PRS", equilibrium.on_rho("PRES").clip(0), times_s, RHO),
    }


def _limiter_input(analysis: str, signals: Signals) -> dict[str, Signal]:
    signal = signals[f"{analysis} LIM"]
    if isinstance(signal, Missing) or signal.data.ndim < 2 or signal.data.shape[-1] != 2:
        return {}
    points_m = in_units(f"{analysis} LIM", signal, "m").reshape(-1, *signal.data.shape[-2:])[0]
    r_m, z_m = points_m[points_m[:, 0] > 0].T
    return {"LIM": as_input("LIM", z_m, r_m)} if len(r_m) else {}


def _magnetic_energy_j(analysis: str, signals: Signals, grid_s: Array) -> Array | None:
    if isinstance(signal := signals[f"{analysis} WMHD"], Missing):
        return None
    times_s, energy_j = against_time(f"{analysis} WMHD", signal, "J")
    valid = np.isfinite(energy_j[:, 0])
    return np.interp(grid_s, times_s[valid], energy_j[valid, 0]) if valid.any() else None
