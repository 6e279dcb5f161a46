"""Radio-frequency heating: all launched power is absorbed in a band round the cold resonance."""

from dataclasses import dataclass

import numpy as np

from codes.transp.engine.bundle import UnaccountedError
from codes.transp.engine.geometry import Geometry
from codes.transp.engine.grid import Array, centres
from codes.transp.engine.plasma import AMU_KG, CHARGE_C, Ion, Plasma, energy_to_ions

_ICRF_WIDTH, _ECH_WIDTH = 0.2, 0.05
_GYROFREQUENCY_HZ_T = 2.799249e10
_CUTOFF_M3_HZ2 = 1.240443e-2
_LEAST_POWER_W = 1e3
"""Power meters read a little when the source is off, and then it does not matter where the resonance is."""


@dataclass(frozen=True)
class Launcher:
    """An electron cyclotron launcher, with TORAY's angles."""

    frequency_hz: float
    r_m: float
    z_m: float
    polar_deg: float
    """From straight up."""
    azimuth_deg: float
    """From straight outwards."""


def icrf_absorption_w_m3(
    geometry: Geometry, r_bt_tm: Array, minority: Ion, frequency_hz: float | None, power_w: Array
) -> Array:
    """At the minority's fundamental resonance on the midplane; without a frequency, on the axis."""
    if frequency_hz is None:
        return _band(geometry, np.zeros_like(power_w), _ICRF_WIDTH, power_w)
    r_m = minority.charge * CHARGE_C * r_bt_tm / (2 * np.pi * frequency_hz * minority.mass_amu * AMU_KG)
    rho = geometry.rho_at(r_m[:, None], geometry.axis_z_m[:, None])[:, 0]
    if ((rho >= 1) & (power_w > _LEAST_POWER_W)).any():
        raise UnaccountedError(
            f"the minority's resonance with ICRF at {frequency_hz / 1e6:g} MHz is outside the plasma"
        )
    return _band(geometry, rho, _ICRF_WIDTH, power_w)


def icrf_ion_share(plasma: Plasma, minority: Ion, absorbed_w_m3: Array) -> Array:
    """The minority's tail (Stix, Nucl. Fusion 15 (1975) 737) slows down as ions of its mean energy would."""
    slowing_s = plasma.slowing_time_s(minority.charge, minority.mass_amu)
    tail_ev = plasma.te_ev + absorbed_w_m3 * slowing_s / (3 * CHARGE_C * minority.density_m3)
    energy = 1.5 * tail_ev / plasma.critical_energy_ev(minority.mass_amu)
    return energy_to_ions(energy) / energy


def ech_absorption_w_m3(
    geometry: Geometry, plasma: Plasma, r_bt_tm: Array, launcher: Launcher, power_w: Array
) -> Array:
    """Where a straight ray first meets the first or second harmonic inside the plasma."""
    polar, azimuth = np.radians([launcher.polar_deg, launcher.azimuth_deg])
    harmonics = np.array([2.0, 1.0])
    r_m = harmonics * _GYROFREQUENCY_HZ_T * r_bt_tm[:, None] / launcher.frequency_hz
    half_chord_squared = r_m**2 - (launcher.r_m * np.sin(azimuth)) ** 2
    across_m = -launcher.r_m * np.cos(azimuth) - np.sqrt(np.abs(half_chord_squared))
    rho = geometry.rho_at(r_m, launcher.z_m + across_m * np.cos(polar) / max(np.sin(polar), 1e-3))
    meets = (rho < 1) & (half_chord_squared > 0) & (across_m > 0)
    time, first = np.arange(len(rho)), meets.argmax(axis=1)
    on, name = power_w > _LEAST_POWER_W, f"ECH at {launcher.frequency_hz / 1e9:g} GHz"
    if (on & ~meets.any(axis=1)).any():
        raise UnaccountedError(f"{name} meets neither its first nor its second harmonic in the plasma")
    # The ordinary mode heats at the first harmonic; the extraordinary at the second, with half its cut-off.
    cutoff_m3 = _CUTOFF_M3_HZ2 * launcher.frequency_hz**2 / harmonics[first]
    on_path = centres(plasma.ne_m3.shape[1]) >= rho[time, first, None]
    if (on & ((plasma.ne_m3 * on_path).max(axis=1) > cutoff_m3)).any():
        raise UnaccountedError(f"{name} is cut off before its resonance")
    return _band(geometry, rho[time, first], _ECH_WIDTH, power_w)


def _band(geometry: Geometry, rho: Array, width: float, power_w: Array) -> Array:
    distance = centres(geometry.volume_m3.shape[1]) - np.minimum(rho, 1)[:, None]
    shape = np.exp(-(distance**2) / (2 * width**2))
    return np.asarray(shape * (power_w / geometry.total(shape))[:, None])
