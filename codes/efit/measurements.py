"""Turns channels' waveforms into measurements: averaged, in SI, and free of pickup, offset and drift."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from codes.efit.setup import Channel
from codes.efit.waveforms import Array, Samplers, Windows
from codes.protocol import Signals
from codes.units import factor
from connectors.errors import PermanentError
from connectors.signals import Missing

UNITS = {"field": "T", "probes": "T", "flux_loops": "Wb/rad", "reference_flux": "Wb/rad"}
"""By kind of channel. The other kinds are currents."""


@dataclass(eq=False)
class Measurement:
    """One channel at each slice. Where it has no value it is NaN."""

    values: Array
    raw: Array
    """The means of the samples as they were recorded."""
    own: Array
    """The values with their pickup left in: what the sensor itself saw change."""
    samples: NDArray[np.intp]
    """How many samples each mean is of."""
    gain: float
    """What turns a recorded number into SI."""
    fault: str = ""
    """Why it has no values at all."""


@dataclass(frozen=True, eq=False)
class _Means:
    """One channel's means over the slices' windows, followed by those over every baseline window."""

    raw: Array
    time_ms: Array
    samples: NDArray[np.intp]
    gain: float
    baseline: list[int]
    """The places of its own offset and drift windows."""

    def above_baseline(self, values: Array) -> Array:
        if not self.baseline:
            return values
        first, last = self.baseline[0], self.baseline[-1]
        slope = (values[last] - values[first]) / (self.time_ms[last] - self.time_ms[first] or 1)
        return np.asarray(values - values[first] - slope * (self.time_ms - self.time_ms[first]))


def measure(
    lists: Mapping[str, Sequence[Channel]], signals: Signals, times_ms: Array, average_ms: float
) -> dict[str, Measurement]:
    """Every channel, by name, corrected for its pickup from those coils that are in the lists."""
    channels = {channel.name: (kind, channel) for kind, members in lists.items() for channel in members}
    spans = sorted({span for _, c in channels.values() for span in (c.offset_ms, c.drift_ms) if span})
    slices = len(times_ms)
    places = {span: slices + index for index, span in enumerate(spans)}
    samplers = Samplers(
        Windows(
            middle_ms=np.append(times_ms, [(start + end) / 2 for start, end in spans]),
            half_ms=np.append(np.full(slices, average_ms), [(end - start) / 2 for start, end in spans]),
        )
    )
    means: dict[str, _Means] = {}
    faults: dict[str, str] = {}
    for name, (kind, channel) in channels.items():
        try:
            means[name] = _means(channel, UNITS.get(kind, "A"), signals, samplers, places, slices)
        except PermanentError as error:
            faults[name] = str(error)
    own = {name: mean.above_baseline(mean.raw * mean.gain) for name, mean in means.items()}

    measurements = {}
    for name, (_, channel) in channels.items():
        pickup = {coil: share for coil, share in channel.pickup.items() if share and coil in channels}
        if lost := sorted(pickup.keys() & faults.keys()):
            fault = f"Its pickup from {lost[0]} is not known"
        else:
            fault = faults.get(name, "")
        if fault:
            nothing = np.full(slices, np.nan)
            measurements[name] = Measurement(nothing, nothing, nothing, np.zeros(slices, np.intp), 1, fault)
            continue
        mean, values = means[name], own[name]
        if pickup:
            # A coil that is on in the baseline window has put its pickup into the offset as well.
            values = values - mean.above_baseline(
                np.sum([k * own[coil] for coil, k in pickup.items()], axis=0)
            )
        measurements[name] = Measurement(
            values[:slices], mean.raw[:slices], own[name][:slices], mean.samples[:slices], mean.gain
        )
    return measurements


def _means(
    channel: Channel,
    units: str,
    signals: Signals,
    samplers: Samplers,
    places: Mapping[tuple[float, float], int],
    slices: int,
) -> _Means:
    signal = signals.get(channel.name, Missing("it was not fetched"))
    if isinstance(signal, Missing):
        raise PermanentError(f"It could not be read: {signal.reason}")
    sampler = samplers.of(signal)
    gain = factor(signal.units, units) * channel.scale
    raw = sampler.means(np.atleast_1d(signal.data))
    raw[:slices][~sampler.covers[:slices]] = np.nan
    spans = [span for span in (channel.offset_ms, channel.drift_ms) if span]
    for start, end in spans:
        place = places[start, end]
        if not sampler.counts[place] or np.isnan(raw[place]):
            raise PermanentError(f"It has no data in its baseline window, {start:g} to {end:g} ms")
    return _Means(raw, sampler.mean_time_ms, sampler.counts, gain, [places[span] for span in spans])
