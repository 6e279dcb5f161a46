"""Measurements against time: finding their time axis, averaging them, and finding their gaps."""

import numpy as np
from numpy.typing import NDArray

from codes.units import convert, is_convertible
from connectors.errors import PermanentError
from connectors.signals import Signal

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

REACH = 3
"""A sample speaks for this many of its own intervals, or of the run's steps, on either side."""


def in_units(name: str, signal: Signal, units: str) -> Array:
    if signal.data.dtype.kind not in "biuf":
        raise PermanentError(f"{name} does not hold numbers")
    try:
        return convert(signal.data, signal.units.strip() or ("1" if units == "1" else ""), units)
    except PermanentError as error:
        raise PermanentError(f"{name}: {error}") from None


def against_time(name: str, signal: Signal, units: str) -> tuple[Array, Array]:
    """Rising times in seconds, and values indexed [time][channel]."""
    values = np.atleast_1d(in_units(name, signal, units))
    found = [i for i, axis in enumerate(signal.axes[: values.ndim]) if is_convertible(axis.units, "s")]
    if not found:
        raise PermanentError(f"{name} has no axis in units of time; set `axes` or `axis_units` in its source")
    times_s = np.atleast_1d(in_units(name, signal.axes[found[0]], "s"))
    values = np.moveaxis(values, -1 - found[0], 0)
    if values.ndim > 2 or times_s.shape != values.shape[:1] or not values.size:
        raise PermanentError(f"{name} has values of shape {signal.data.shape} for {times_s.size} times")
    order = rising(name, times_s)
    return times_s[order], values.reshape(len(values), -1)[order]


def rising(name: str, times_s: Array) -> NDArray[np.intp] | slice:
    """What picks each time once, in order. Stores pad with zeros, and merge several lasers' pulses."""
    if not np.isfinite(times_s).all():
        raise PermanentError(f"{name} has a time that is not a number")
    if (np.diff(times_s) > 0).all():
        return slice(None)
    return np.unique(times_s, return_index=True)[1]


def average(times_s: Array, values: Array, grid_s: Array, half_width_s: float) -> Array:
    """The mean of the line through the samples around each grid time, so a power keeps its energy.

    The window narrows towards the record's ends, where a lopsided one would bias a ramp.
    """
    at_grid: Array = np.interp(grid_s, times_s, values)
    if len(times_s) < 2:
        return at_grid
    half_s = np.minimum(half_width_s, np.minimum(grid_s - times_s[0], times_s[-1] - grid_s))
    integral = np.concatenate([[0], np.cumsum(np.diff(times_s) * (values[1:] + values[:-1]) / 2)])
    ends_s = np.stack([grid_s - half_s, grid_s + half_s])
    before = np.clip(np.searchsorted(times_s, ends_s) - 1, 0, None)
    partial = (ends_s - times_s[before]) * (values[before] + np.interp(ends_s, times_s, values)) / 2
    low, high = integral[before] + partial
    np.divide(high - low, 2 * half_s, out=at_grid, where=half_s > 1e-3 * half_width_s)
    return at_grid


def reach_s(times_s: Array, step_s: float) -> float:
    return REACH * max(step_s, float(np.median(np.diff(times_s))) if len(times_s) > 1 else 0)


def distance_s(times_s: Array, grid_s: Array) -> Array:
    """From each grid time to the nearest sample."""
    padded = np.concatenate([[-np.inf], times_s, [np.inf]])
    after = np.searchsorted(padded, grid_s)
    nearest: Array = np.minimum(padded[after] - grid_s, grid_s - padded[after - 1])
    return nearest


def first_span(grid_s: Array, where: Mask) -> str:
    """The first stretch of grid times that `where` marks, in words."""
    first = int(np.argmax(where))
    last = first + int(np.argmin(np.append(where[first:], False))) - 1
    return (
        f"at {grid_s[first]:.6g} s" if first == last else f"from {grid_s[first]:.6g} to {grid_s[last]:.6g} s"
    )


def refuse(where: Mask, grid_s: Array, fault: str) -> None:
    if where.any():
        raise PermanentError(f"{fault} {first_span(grid_s, where)}")


def trace(name: str, signal: Signal, units: str, grid_s: Array, step_s: float) -> Array:
    """One channel's mean over each step, with NaN where it has no valid sample nearby."""
    times_s, channels = against_time(name, signal, units)
    if channels.shape[1] != 1:
        raise PermanentError(f"{name} has {channels.shape[1]} channels, where one trace is wanted")
    valid = np.isfinite(channels[:, 0])
    if not valid.any():
        return np.full(len(grid_s), np.nan)
    # A programmed waveform is stored as its corners, so a long interval between valid samples is no gap.
    is_bracketed = np.interp(grid_s, times_s, valid, left=0, right=0) == 1
    is_near = distance_s(times_s[valid], grid_s) <= REACH * step_s
    mean = average(times_s[valid], channels[valid, 0], grid_s, step_s / 2)
    return np.where(is_bracketed | is_near, mean, np.nan)
