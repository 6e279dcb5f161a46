"""Makes each slice's k-file from the signals, the fit's options and the settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codes.efit.formats.kfile import write_kfiles
from codes.efit.measurements import Measurement, measure
from codes.efit.notes import Notes
from codes.efit.screening import Faults, absences, screen_sensors
from codes.efit.settings import EfitSettings
from codes.efit.setup import Channel, EfitSetup
from codes.efit.snap import discard, fit_options, replace
from codes.efit.times import describe_times, times_with_plasma
from codes.efit.waveforms import Array, Windows, nearest
from codes.namelist import Group, array
from codes.protocol import RunContext, Signals
from connectors.errors import PermanentError
from connectors.signals import Missing


@dataclass(frozen=True)
class Keys:
    """What a k-file calls a kind of channel's values, weights and bits."""

    values: str
    weights: str = ""
    bits: str = ""
    usual_weight: float = 1


KEYS = {
    "current": Keys("plasma", "fwtcur", "bitip"),
    "field": Keys("btor"),
    "reference_flux": Keys("siref"),
    "probes": Keys("expmp2", "fwtmp2", "bitmpi"),
    "flux_loops": Keys("coils", "fwtsi", "psibit"),
    "f_coils": Keys("brsp", "fwtfc", "bitfc"),
    "e_coils": Keys("ecurrt", "fwtec", "bitec", usual_weight=0),
}
SENSORS = ("probes", "flux_loops")
DISPENSABLE = (*SENSORS, "f_coils")
"""The kinds of channel without one of which a fit can go on."""

_CONSTRAINTS = {"MSE": ("ins", "fwtgam", "tgamma"), "diamagnetic flux": ("in1", "fwtdlc", "dflux")}


class Inputs:
    """A run's k-files by time in µs, and notes on what had to be left out of them."""

    def __init__(
        self, setup: EfitSetup, settings: EfitSettings, context: RunContext, signals: Signals
    ) -> None:
        self._setup, self._settings, self._signals = setup, settings, signals
        self._lists = setup.lists()
        self._groups = fit_options(setup, settings)
        self._in1 = self._groups["in1"]
        self._varying: dict[tuple[str, str], NDArray[Any]] = {}
        self._spoiled: Faults = {}
        self.notes = Notes(engine=context.engine.name, shot=context.shot)

        iavem_unit_ms = 1e-3 if _number(self._in1, "iaveus", 0) > 0 else 1
        snap_average_ms = _number(self._in1, "iavem", 5) * iavem_unit_ms
        self._average_ms = snap_average_ms if settings.average_ms is None else settings.average_ms
        self._least_a = 1e3 * (settings.least_current_ka or _number(self._in1, "cutip", 80e3) / 1e3)
        times_us, self.notes.without_plasma = times_with_plasma(
            self._lists, settings, signals, self._average_ms, self._least_a
        )
        self.notes.times_us = times_us.tolist()
        self._times_ms = times_us / 1000
        self._windows = Windows(self._times_ms, np.full(len(times_us), self._average_ms))
        self._add_namelist_signals()
        self._note_constraints_without_data()
        self._add_measurements()
        self._add_what_a_run_needs(context)
        self._varying["in1", "itime"], self._varying["in1", "itimeu"] = np.divmod(times_us, 1000)
        self.kfiles = self._write(times_us)

    def _add_namelist_signals(self) -> None:
        for group, sources in self._setup.namelist_signals.items():
            for key in sources:
                name = f"{group}.{key}"
                signal = self._signals[name]
                discard(self._groups.setdefault(group, {}), key)
                if isinstance(signal, Missing):
                    self.notes.shortfalls.append(f"The fit lacks {name}: {signal.reason}")
                    continue
                try:
                    values = nearest(signal, self._times_ms).reshape(len(self._times_ms), -1)
                except PermanentError as error:
                    raise PermanentError(f"{name} cannot be used. {error}") from None
                self._varying[group, key] = values
                self._spoiled[f"{name} is NaN"] = ~np.isfinite(values).all(axis=1)

    def _note_constraints_without_data(self) -> None:
        """EFIT would fit on without them, or fit every slice to the one measurement in the snap file."""
        for constraint, (group, weights, data) in _CONSTRAINTS.items():
            given = self._groups.get(group, {})
            has_data = (group, data) in self._varying or (data in given and len(self._times_ms) == 1)
            if array(given, weights, 1000).any() and not has_data:
                self.notes.shortfalls.append(
                    f"{weights.upper()} asks for {constraint}, but no signal gives a slice's {data.upper()}."
                )

    def _add_measurements(self) -> None:
        measurements = measure(self._lists, self._signals, self._times_ms, self._average_ms)
        intended, remaining = np.zeros((2, len(self._times_ms)))
        for kind, keys in KEYS.items():
            channels = self._lists.get(kind, [])
            weights = self._per_channel(
                keys.weights, [c.weight for c in channels], keys.usual_weight, veto=True
            )
            bits = self._per_channel(keys.bits, [c.bit for c in channels], 0, veto=False)
            discard(self._in1, keys.values, keys.weights, keys.bits)
            if not channels:
                continue
            if kind in DISPENSABLE:
                self._drop_chosen(channels, weights)
            intended += (weights > 0).sum(axis=1) * (kind in SENSORS)
            self._screen(kind, measurements, weights)
            remaining += (weights > 0).sum(axis=1) * (kind in SENSORS)
            values = np.column_stack([measurements[channel.name].values for channel in channels])
            columns = {
                keys.values: np.where(np.isfinite(values), values, 0),
                keys.weights: weights,
                keys.bits: bits,
            }
            self._varying |= {("in1", key): column for key, column in columns.items() if key}
            self.notes.channels[kind] = [channel.name for channel in channels]
        first = next((f"{name}: {why}" for name, why in self.notes.screened.items()), "")
        self._spoiled[f"Most probes and loops are unusable, such as {first}"] = 2 * remaining < intended
        self._spoiled["No probe or loop has any weight"] = intended == 0
        # χ² is about the number of measurements when uncertainties are exact, whatever limit EFIT is given.
        self.notes.most_chi_squared = max(_number(self._in1, "saimin", 80), 2 * float(intended.max()))

    def _per_channel(self, key: str, own: Sequence[float | None], usual: float, *, veto: bool) -> Array:
        """Weights or bits by slice and channel: the set-up's, else the snap file's, else the usual one."""
        values = np.zeros((len(self._times_ms), len(own)))
        if (signal := self._varying.pop(("in1", key), None)) is not None:
            values[:, : signal.shape[1]] = signal[:, : len(own)]
        elif any(name.partition("(")[0] == key for name in self._in1):
            values[:] = array(self._in1, key, len(own))
        else:
            values[:], veto = usual, False
        given = np.array(own, np.float64)
        return np.where(np.isnan(given) | (veto & (values == 0)), values, given)

    def _drop_chosen(self, channels: Sequence[Channel], weights: Array) -> None:
        for index, channel in enumerate(channels):
            if channel.name in self._settings.drop_channels:
                weights[:, index] = 0
                self.notes.dropped.append(channel.name)

    def _screen(self, kind: str, measurements: Mapping[str, Measurement], weights: Array) -> None:
        channels = self._lists[kind]
        if kind in SENSORS:
            relative = kind == "flux_loops" and self._setup.reference_flux is not None
            reference = abs(int(_number(self._in1, "nslref", 1))) - 1 if relative else None
            found = screen_sensors(channels, measurements, self._signals, self._windows, exempt=reference)
        else:
            found = [absences(measurements[channel.name]) for channel in channels]
        for index, (channel, faults) in enumerate(zip(channels, found, strict=True)):
            reasons = []
            for cause, slices in faults.items():
                if kind not in DISPENSABLE:
                    self._spoiled[f"{channel.name} is needed. {cause}"] = slices
                elif weights[slices, index].any():
                    weights[slices, index] = 0
                    when = describe_times(self._times_ms[slices], self._times_ms)
                    reasons.append(cause if slices.all() else f"{cause} at {when}")
            if reasons:
                self.notes.screened[channel.name] = ". ".join(reasons)

    def _add_what_a_run_needs(self, context: RunContext) -> None:
        # BRSPTU would replace the measured F-coil currents, and the others would move or overwrite files.
        discard(self._in1, "brsptu", "store_dir", "kinput", "iaveus", "itime", "itimeu")
        if "link_efit" in context.engine.environment:
            for group in self._groups.values():
                discard(group, "table_dir", "input_dir")
        needed = {
            "ishot": context.shot,
            "rcentr": self._setup.field_radius_m,
            "iavem": round(self._average_ms),
        }
        # Text g- and a-files, an m-file for each slice, and no slice of ours taken for a vacuum.
        for key, value in (needed | {"keqdsk": 1, "iout": 4, "cutip": self._least_a}).items():
            replace(self._in1, key, value)

    def _write(self, times_us: NDArray[np.int64]) -> dict[int, bytes]:
        usable = np.ones(len(times_us), np.bool_)
        for cause, slices in self._spoiled.items():
            if (slices & usable).any():
                self.notes.refused[cause] = times_us[slices & usable].tolist()
                usable &= ~slices
        if not usable.any():
            raise PermanentError(f"No slice can be fitted. {next(iter(self.notes.refused))}")
        varying = {place: values[usable] for place, values in self._varying.items()}
        return dict(zip(times_us[usable].tolist(), write_kfiles(self._groups, varying), strict=True))


def _number(in1: Group, key: str, default: float) -> float:
    return float(array(in1, key, 1, default)[0])
