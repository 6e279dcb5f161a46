"""Finds the channels that must stay out of a fit. One weighted probe that reads nothing ruins a slice."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codes.efit.measurements import Measurement
from codes.efit.setup import Channel
from codes.efit.waveforms import Sampler, Windows, time_of
from codes.protocol import Signals
from connectors.signals import Signal

Faults = dict[str, NDArray[np.bool_]]
"""For each cause, the slices that it spoils."""

NOISE_SAMPLES = 200
NOISE_MULTIPLE = 4
SHARE_OF_PEERS = 0.02


def absences(measurement: Measurement) -> Faults:
    absent = ~np.isfinite(measurement.values)
    return {measurement.fault or "It is NaN or not recorded": absent} if absent.any() else {}


def screen_sensors(
    channels: Sequence[Channel],
    measurements: Mapping[str, Measurement],
    signals: Signals,
    windows: Windows,
    exempt: int | None,
) -> list[Faults]:
    """The faults of each probe, or of each loop. The one at `exempt` reads zero by definition."""
    # Where even the current stands still, as in waveforms made from k-files, no channel shows as stuck.
    current = _signal(signals, "current")
    changes = np.diff(current.data.ravel(), prepend=0) != 0
    pulsed, live = changes[1:].any(), Sampler(time_of(current), windows).means(changes) > 0.5
    peaks = [np.fmax.reduce(np.abs(measurements[channel.name].own), initial=0) for channel in channels]
    faint = SHARE_OF_PEERS * np.median(peaks) if peaks else 0

    found = []
    for index, (channel, peak) in enumerate(zip(channels, peaks, strict=True)):
        measurement = measurements[channel.name]
        faults = absences(measurement)
        if not measurement.fault and index != exempt:
            samples = _signal(signals, channel.name).data.ravel()
            least, most = float(np.fmin.reduce(samples)), float(np.fmax.reduce(samples))
            everywhere = np.ones(len(measurement.raw), np.bool_)
            if least == most and (pulsed or most == 0):
                faults["It is dead: it never changes"] = everywhere
            elif peak < faint and peak < NOISE_MULTIPLE * _noise(samples) * abs(measurement.gain):
                faults["It is dead: it reads only noise"] = everywhere
            else:
                faults["It is dead: it reads exactly zero"] = zero = measurement.raw == 0
                at_limit = np.minimum(measurement.raw - least, most - measurement.raw) <= 1e-9 * (
                    most - least
                )
                faults["It is saturated"] = at_limit & ~zero & live & (measurement.samples > 2)
        found.append({cause: slices for cause, slices in faults.items() if slices.any()})
    return found


def _signal(signals: Signals, name: str) -> Signal:
    signal = signals[name]
    assert isinstance(signal, Signal)
    return signal


def _noise(samples: NDArray[Any]) -> float:
    """About one standard deviation, from the steps between the record's first samples."""
    first = samples[:NOISE_SAMPLES].astype(np.float64)
    steps = np.abs(np.diff(first[np.isfinite(first)]))
    return float(steps.mean()) if len(steps) >= NOISE_SAMPLES // 4 else 0
