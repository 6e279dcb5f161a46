"""Chooses the slices' times, and describes sets of them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from codes.efit.measurements import measure
from codes.efit.settings import MOST_SLICES, EfitSettings
from codes.efit.setup import Channel
from codes.efit.waveforms import Array, time_of
from codes.errors import NothingToAnalyseError
from codes.protocol import Signals
from connectors.errors import PermanentError
from connectors.signals import Signal


def times_with_plasma(
    lists: Mapping[str, Sequence[Channel]],
    settings: EfitSettings,
    signals: Signals,
    average_ms: float,
    least_a: float,
) -> tuple[NDArray[np.int64], int]:
    """The slices' times in µs, and how many of those asked for had no plasma."""
    signal = signals["current"]
    try:
        record_ms = time_of(signal) if isinstance(signal, Signal) else np.zeros(1)
    except PermanentError as error:
        raise PermanentError(f"The plasma current cannot be used. {error}") from None
    times_us = _wanted_times_us(settings, record_ms)
    names = {"current", *lists["current"][0].pickup}
    needed = {kind: [c for c in members if c.name in names] for kind, members in lists.items()}
    # Beyond its record the current is taken to stay as it was, so that a record cut short gets noticed.
    within_ms = np.clip(times_us / 1000, record_ms[0], record_ms[-1])
    current = measure(needed, signals, within_ms, average_ms)["current"]
    if current.fault:
        raise PermanentError(f"The plasma current cannot be used. {current.fault}")
    kept = times_us[~(np.abs(current.values) <= least_a)]
    if not len(kept):
        raise NothingToAnalyseError(
            f"No plasma: the current is not above {least_a / 1e3:g} kA at any chosen time"
        )
    if len(kept) > MOST_SLICES:
        raise PermanentError(f"The settings give {len(kept):,} slices; the limit is {MOST_SLICES:,}")
    return kept, len(times_us) - len(kept)


def _wanted_times_us(settings: EfitSettings, record_ms: Array) -> NDArray[np.int64]:
    """The times that the settings ask for, in order. Open ends are those of the current's record."""
    if settings.times_ms:
        times_ms = np.array(settings.times_ms)
    else:
        step = settings.step_ms
        start = (
            math.ceil(record_ms[0] / step - 1e-4) * step if settings.start_ms is None else settings.start_ms
        )
        stop = record_ms[-1] if settings.stop_ms is None else settings.stop_ms
        count = math.floor((stop - start) / step + 1e-4) + 1
        if count > 50 * MOST_SLICES:
            raise PermanentError(f"A step of {step:g} ms gives {count:,} times; set start_ms and stop_ms")
        times_ms = start + step * np.arange(count)
    times_us = np.rint(times_ms * 1000).astype(np.int64)
    # EFIT moves a millisecond's last ten microseconds to the next, and cannot name a fraction before zero.
    whole = (times_us % 1000 >= 990) | (times_us < 0)
    return np.unique(np.where(whole, (times_us + 500) // 1000 * 1000, times_us))


def describe_times(chosen_ms: Array, all_ms: Array, most: int = 6) -> str:
    """Such as `120 to 180, 2400 ms`, where a range stands for slices that follow one another."""
    places = np.searchsorted(all_ms, chosen_ms)
    runs = np.split(chosen_ms, np.flatnonzero(np.diff(places) > 1) + 1)
    words = [f"{run[0]:.10g}" + (f" to {run[-1]:.10g}" if len(run) > 1 else "") for run in runs[:most]]
    return ", ".join(words) + " ms" + (f" and {sum(map(len, runs[most:]))} more" if runs[most:] else "")
