"""From a quantity's diagnostics to its profile at each of the run's times."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from codes.protocol import Signals
from codes.transp.equilibrium import RHO, Equilibrium
from codes.transp.fitting import find_spikes, fit_profiles
from codes.transp.interpolation import resample
from codes.transp.series import Array, Mask, against_time, average, distance_s, in_units, reach_s
from codes.transp.settings import TranspSettings
from codes.transp.setup import Diagnostic
from codes.transp.sources import part_names
from codes.units import is_convertible
from connectors.errors import PermanentError
from connectors.signals import Missing, Signal

PROFILE_RHO = np.linspace(0, 1, 51)
FEWEST_CHANNELS = 4
CORE_RHO = 0.5
"""A fit needs a channel on each side of this."""

_UNITS = {
    "electron_density": "cm^-3",
    "electron_temperature": "eV",
    "ion_temperature": "eV",
    "zeff": "1",
    "rotation": "rad/s",
    "radiation": "W/cm^3",
}
_MAY_BE_ZERO = ("rotation", "radiation")


@dataclass(frozen=True)
class Profile:
    values: Array
    """Indexed [time][`PROFILE_RHO`], and NaN at times with too few measurements."""
    is_spanned: Mask
    """The times between the first measurement and the last."""
    outliers: Array
    """How many points were rejected, by time."""
    missing: Mapping[str, str]
    """Why each signal that could not be read could not."""

    @property
    def is_measured(self) -> Mask:
        return np.isfinite(self.values[:, 0])

    def cut(self, times: slice) -> "Profile":
        return Profile(self.values[times], self.is_spanned[times], self.outliers[times], self.missing)


@dataclass(frozen=True)
class _Points:
    """One diagnostic on the run's times, indexed [time][channel]."""

    values: Array
    weights: Array
    is_spanned: Mask
    spikes: Array
    rho: Array | None = None


@dataclass(frozen=True)
class Fitter:
    signals: Signals
    settings: TranspSettings
    equilibrium: Equilibrium
    grid_s: Array

    def profile(self, quantity: str, diagnostics: Mapping[str, Diagnostic], density: Array | None) -> Profile:
        """Fit the diagnostics that the settings choose. `density` gives a total radiated power its shape."""
        found = []
        missing: dict[str, str] = {}
        for name in dict.fromkeys(getattr(self.settings, quantity)):
            names = part_names(quantity, name, diagnostics[name])
            absent = {n: s.reason for n in names.values() if isinstance(s := self.signals[n], Missing)}
            missing |= absent
            if set(absent) <= {names.get("errors")}:
                found.append(self._points(quantity, {p: n for p, n in names.items() if n not in absent}))
        values = np.full((len(self.grid_s), len(PROFILE_RHO)), np.nan)
        outliers = sum((points.spikes for points in found), np.zeros(len(self.grid_s)))
        for points in reversed([points for points in found if points.rho is None]):
            shape = self._radiation_per_watt(density) if quantity == "radiation" else 1
            values = np.where(points.weights > 0, points.values * shape, values)
        if resolved := [points for points in found if points.rho is not None]:
            can_fit, fit, rejected = self._fit(resolved)
            values[can_fit] = fit
            outliers[can_fit] += rejected.sum(axis=1)
        is_spanned = np.any([np.zeros(len(self.grid_s), bool), *(p.is_spanned for p in found)], axis=0)
        return Profile(values, is_spanned, outliers, missing)

    def _fit(self, found: list[_Points]) -> tuple[Mask, Array, Mask]:
        rho = np.hstack([points.rho for points in found if points.rho is not None])
        values = np.hstack([points.values for points in found])
        weights = np.hstack([points.weights for points in found]) * (rho <= 1)
        core, outer = (((weights > 0) & side).sum(axis=1) for side in (rho <= CORE_RHO, rho > CORE_RHO))
        ok = (core > 0) & (outer > 0) & (core + outer >= FEWEST_CHANNELS)
        smoothing, sigmas = self.settings.smoothing_rho, self.settings.outlier_sigmas
        return ok, *fit_profiles(rho[ok], values[ok], weights[ok], PROFILE_RHO, smoothing, sigmas)

    def _points(self, quantity: str, names: dict[str, str]) -> _Points:
        name, signal, units = names["values"], self._signal(names["values"]), _UNITS[quantity]
        has_positions = "r" in names or "rho" in names
        if quantity == "radiation" and not has_positions:
            units = "W"
        elif quantity == "rotation" and "r" in names and is_convertible(signal.units, "m/s"):
            units = "m/s"
        times_s, values = against_time(name, signal, units)
        errors = None
        if "errors" in names:
            stated = self._signal(names["errors"])
            if stated.data.shape != signal.data.shape:
                raise PermanentError(f"{names['errors']} does not have the shape of its values")
            stated = Signal(stated.data, stated.units.strip() or signal.units, signal.axes)
            errors = against_time(names["errors"], stated, units)[1]
        points = self._averaged(times_s, values, errors, quantity in _MAY_BE_ZERO)
        if not has_positions:
            if values.shape[1] != 1:
                raise PermanentError(f"{name} has {values.shape[1]} channels, and no positions for them")
            return points
        if "rho" in names:
            rho = np.abs(self._positions(names["rho"], "1", values.shape[1]))
            return replace(points, rho=np.broadcast_to(np.nan_to_num(rho, nan=2), points.values.shape))
        r_m = self._positions(names["r"], "m", values.shape[1])
        z_m = self._positions(names["z"], "m", values.shape[1]) if "z" in names else np.zeros_like(r_m)
        # A channel without a position goes to the machine's axis, which is outside any plasma.
        r_m, z_m = np.where(np.isfinite(r_m + z_m), [r_m, z_m], 0)
        rho = resample(self.equilibrium.times_s, self.equilibrium.rho_at(r_m, z_m), self.grid_s)
        return replace(points, rho=rho, values=points.values / (r_m.clip(1e-3) if units == "m/s" else 1))

    def _averaged(self, times_s: Array, values: Array, errors: Array | None, may_be_zero: bool) -> _Points:
        grid_s, step_s = self.grid_s, self.settings.time_step_s
        half_width_s, near_s = max(self.settings.smoothing_s, step_s / 2), reach_s(times_s, step_s)
        valid = np.isfinite(values) & (may_be_zero | (values > 0))
        valid &= (values != 0).any(axis=0) | (values.shape[1] == 1)
        valid &= (np.abs(times_s - np.clip(times_s, grid_s[0], grid_s[-1])) <= near_s + half_width_s)[:, None]
        if errors is not None:
            valid &= np.isfinite(errors) & (errors > 0)
        means, weights = np.zeros((2, len(grid_s), values.shape[1]))
        spike_times_s = [np.empty(0)]
        for channel in np.flatnonzero(valid.any(axis=0)):
            rows = np.flatnonzero(valid[:, channel])
            spikes = find_spikes(values[rows, channel], self.settings.outlier_sigmas)
            spike_times_s.append(times_s[rows[spikes]])
            rows = rows[~spikes]
            means[:, channel] = average(times_s[rows], values[rows, channel], grid_s, half_width_s)
            weights[:, channel] = distance_s(times_s[rows], grid_s) <= near_s
            if errors is not None:
                error = average(times_s[rows], errors[rows, channel], grid_s, half_width_s)
                weights[:, channel] *= _weight(error, means[:, channel])
        measured_s = times_s[valid.any(axis=1)]
        is_spanned = grid_s >= measured_s.min(initial=np.inf) - step_s / 2
        is_spanned &= grid_s <= measured_s.max(initial=-np.inf) + step_s / 2
        edges_s = np.append(grid_s, grid_s[-1] + step_s) - step_s / 2
        counts = np.histogram(np.concatenate(spike_times_s), edges_s)[0].astype(float)
        return _Points(means, weights, is_spanned, counts)

    def _positions(self, name: str, units: str, channels: int) -> Array:
        positions = in_units(name, self._signal(name), units)
        if positions.size not in (1, channels):
            raise PermanentError(f"{name} has {positions.size} positions for {channels} channels")
        return np.broadcast_to(positions.ravel(), channels)

    def _radiation_per_watt(self, density: Array | None) -> Array:
        """W/cm³ for one watt in all, in proportion to density squared as two-body processes are."""
        assert density is not None
        volume_m3 = resample(self.equilibrium.times_s, self.equilibrium.volume_m3, self.grid_s)
        volume_cm3 = 1e6 * resample(RHO**2, volume_m3.T, PROFILE_RHO**2).T
        shape: Array = density**2 / np.expand_dims(np.trapezoid(density**2, volume_cm3, axis=1), 1)
        return shape

    def _signal(self, name: str) -> Signal:
        signal = self.signals[name]
        assert isinstance(signal, Signal)
        return signal


def _weight(error: Array, value: Array) -> Array:
    """1 for a relative error of 5%, which is what a diagnostic without errors is taken to have."""
    weight: Array = np.clip(0.05 * np.abs(value) / error, 0.05, 2.5) ** 2
    return weight
