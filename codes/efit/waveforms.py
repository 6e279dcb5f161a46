"""Reads waveforms at chosen times: the mean over a window, or a straight line where samples are sparse."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codes.units import convert
from connectors.errors import PermanentError
from connectors.signals import Signal

Array = NDArray[np.float64]

GAP = 10
"""A step this many times longer than both its neighbours is a hole in the record, and is not bridged."""


def time_of(signal: Signal, axis: int = 0) -> Array:
    """A signal's times in ms, from its `dim_of(axis)`."""
    _require_numbers(signal)
    if not 0 <= axis < len(signal.axes):
        raise PermanentError("It has no time axis")
    try:
        time_ms = convert(signal.axes[axis].data, signal.axes[axis].units, "ms").ravel()
    except PermanentError as error:
        raise PermanentError(f"Its time axis needs axis_units. {error}") from None
    shape = signal.data.shape or (1,)
    if axis >= len(shape) or shape[-1 - axis] != len(time_ms):
        raise PermanentError(f"Its {len(time_ms)} times do not match values of shape {shape}")
    if not (np.isfinite(time_ms[[0, -1]]).all() and (time_ms[1:] >= time_ms[:-1]).all()):
        raise PermanentError("Its times do not increase")
    return time_ms


def _require_numbers(signal: Signal) -> None:
    if signal.data.dtype.kind not in "biuf" or not signal.data.size:
        raise PermanentError("It holds no numbers")


@dataclass(frozen=True, eq=False)
class Windows:
    """Spans of time, each standing for its middle."""

    middle_ms: Array
    half_ms: Array


class Sampler:
    """Where some windows fall on one time base, worked out once for all the waveforms that share it."""

    def __init__(self, time_ms: Array, windows: Windows) -> None:
        middle, last = windows.middle_ms, len(time_ms) - 1
        # Trees hold times in single precision, which must not move a sample across a window's edge.
        slack = 2e-7 * (np.abs(middle) + windows.half_ms) + 1e-9
        self._first = np.searchsorted(time_ms, middle - windows.half_ms - slack)
        self._end = np.searchsorted(time_ms, middle + windows.half_ms + slack, side="right")
        self.counts = self._end - self._first
        self.covers = (middle >= time_ms[0] - slack) & (middle <= time_ms[-1] + slack)

        self._sparse = np.flatnonzero(self.counts < 2)
        at, slack = middle[self._sparse], slack[self._sparse]
        self._before = np.clip(np.searchsorted(time_ms, at + slack, side="right") - 1, 0, last)
        on_sample = np.abs(at - time_ms[self._before]) <= slack
        self._after = np.minimum(self._before + ~on_sample, last)
        step = time_ms[self._after] - time_ms[self._before]
        beside = np.maximum(
            time_ms[self._before] - time_ms[np.maximum(self._before - 1, 0)],
            time_ms[np.minimum(self._after + 1, last)] - time_ms[self._after],
        )
        self._share = np.divide(at - time_ms[self._before], step, out=np.zeros_like(at), where=step > 0)
        self._share[~self.covers[self._sparse] | ((step > GAP * beside) & (beside > 0))] = np.nan
        self.mean_time_ms = self.means(time_ms)

    def means(self, samples: NDArray[Any]) -> Array:
        """A value for each window; NaN where fewer than half of its samples are numbers."""
        finite = np.isfinite(samples)
        counts = self.counts
        if not finite.all():
            counts = self._sums(finite).astype(np.intp)
            samples = np.where(finite, samples, 0)
        enough = (counts > 0) & (2 * counts >= self.counts)
        means: Array = np.where(enough, self._sums(samples) / np.maximum(counts, 1), np.nan)
        before, after = samples[self._before].astype(np.float64), samples[self._after]
        between = before + self._share * (after - before)
        means[self._sparse] = np.where(finite[self._before] & finite[self._after], between, np.nan)
        return means

    def _sums(self, samples: NDArray[Any]) -> Array:
        # Each window is summed alone, since in a running sum one wild sample would swamp all that follow.
        edges = np.column_stack([self._first, self._end]).ravel()
        padded = np.zeros(len(samples) + 1)
        padded[:-1] = samples
        return np.add.reduceat(padded, edges)[::2]


class Samplers:
    """Finds the sampler for a signal's time base."""

    def __init__(self, windows: Windows) -> None:
        self._windows = windows
        self._known: list[tuple[Signal, Sampler]] = []

    def of(self, signal: Signal) -> Sampler:
        if signal.data.ndim > 1:
            raise PermanentError(f"It is no waveform: its values have the shape {signal.data.shape}")
        for other, sampler in self._known:
            if _same_time_base(signal, other):
                return sampler
        sampler = Sampler(time_of(signal), self._windows)
        self._known.append((signal, sampler))
        return sampler


def _same_time_base(one: Signal, checked: Signal) -> bool:
    if not one.axes or (one.data.shape, one.data.dtype) != (checked.data.shape, checked.data.dtype):
        return False
    mine, theirs = one.axes[0], checked.axes[0]
    return mine.units == theirs.units and (mine.data is theirs.data or np.array_equal(mine.data, theirs.data))


def nearest(signal: Signal, times_ms: Array) -> NDArray[Any]:
    """The values recorded nearest to each time, with time first. Without axes they hold at all times."""
    if not signal.axes:
        _require_numbers(signal)
        return np.broadcast_to(signal.data, (len(times_ms), *signal.data.shape))
    axis = len(signal.axes) - 1
    time_ms = time_of(signal, axis)
    reach = (np.median(np.diff(time_ms)) if len(time_ms) > 1 else 0) + 2e-7 * np.abs(times_ms)
    if (outside := (times_ms < time_ms[0] - reach) | (times_ms > time_ms[-1] + reach)).any():
        raise PermanentError(f"Its record does not reach {times_ms[outside][0]:.10g} ms")
    index = np.searchsorted((time_ms[1:] + time_ms[:-1]) / 2, times_ms)
    return np.moveaxis(np.atleast_1d(signal.data), -1 - axis, 0)[index]
