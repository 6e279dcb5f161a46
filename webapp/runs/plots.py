"""A result's charts at one time, with another result laid over them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from contourpy import contour_generator
from numpy.typing import NDArray
from pydantic import BaseModel

from connectors.signals import Signal
from webapp.charts import Chart, Line, line
from webapp.runs.results import Shown

_LEVELS = np.arange(1, 10) / 10
_GAP = np.full((1, 2), np.nan)


class Plots(BaseModel):
    times: list[float]
    """Those at which there are flux surfaces or profiles."""
    time_units: str
    time: float | None
    """The one that is drawn."""
    legend: list[str]
    """Each run that is drawn, with the time of its slice."""
    flux: Chart | None
    traces: list[Chart]
    profiles: list[Chart]


def plots(results: Sequence[Shown], time: float | None = None) -> Plots:
    """The first result decides what is drawn, by default at its middle time."""
    first = results[0]
    times = first.time or Signal(np.empty(0))
    if times.data.size:
        time = float(times.data[times.data.size // 2 if time is None else _nearest(times, time)])
    else:
        time = None
    return Plots(
        times=times.data.tolist(),
        time_units=times.units,
        time=time,
        legend=[_legend(result, time) for result in results],
        flux=_flux_chart(results, time) if first.flux and time is not None else None,
        traces=[_trace_chart(results, title, time) for title in first.traces],
        profiles=[_profile_chart(results, title, time or 0) for title in first.profiles],
    )


def _nearest(times: Signal, time: float) -> int:
    return int(np.abs(times.data - time).argmin())


def _legend(result: Shown, time: float | None) -> str:
    if result.time is None or time is None:
        return result.name
    return f"{result.name} at {result.time.data[_nearest(result.time, time)]:g} {result.time.units}"


def _units(signal: Signal) -> str:
    return "" if signal.units.strip() in ("", "1") else signal.units.strip()


def _trace_chart(results: Sequence[Shown], title: str, time: float | None) -> Chart:
    lines = [
        line(result.name, trace.axes[0].data, trace.data, colour=colour)
        for colour, result in enumerate(results)
        if (trace := result.traces.get(title))
    ]
    first = results[0].traces[title]
    return Chart(title=title, x_label=_units(first.axes[0]), y_label=_units(first), lines=lines, cursor=time)


def _profile_chart(results: Sequence[Shown], title: str, time: float) -> Chart:
    lines = [
        line(result.name, profile.axes[0].data, profile.data[_nearest(profile.axes[1], time)], colour=colour)
        for colour, result in enumerate(results)
        if (profile := result.profiles.get(title))
    ]
    first = results[0].profiles[title]
    x_label = _units(first.axes[0]) or results[0].radius
    return Chart(title=title, x_label=x_label, y_label=_units(first), lines=lines)


def _flux_chart(results: Sequence[Shown], time: float) -> Chart:
    lines = []
    if wall := results[0].flux.get("wall"):
        lines.append(line("Wall", *np.vstack([wall.data, wall.data[:1]]).T, most=None, colour=None))
    for colour, result in enumerate(results):
        if result.flux:
            lines += _surfaces(result.name, result.flux, time, colour)
    units = _units(results[0].flux["flux"].axes[0])
    return Chart(
        title="Flux surfaces", x_label=f"R ({units})", y_label=f"Z ({units})", lines=lines, to_scale=True
    )


def _surfaces(name: str, flux: Mapping[str, Signal], time: float, colour: int) -> Iterator[Line]:
    """The closed surfaces at each tenth of normalised flux, the boundary and the axis."""
    r, z, times = flux["flux"].axes
    index = _nearest(times, time)
    now = {part: signal.data[index] for part, signal in flux.items() if part != "wall"}
    boundary = np.stack([now["boundary_r"], now["boundary_z"]], axis=1)
    boundary = boundary[boundary[:, 0] > 0]  # Rows are padded with zeros.
    contours = contour_generator(r.data, z.data, now["flux"], line_type="Separate")
    levels = now["axis_flux"] + _LEVELS * (now["boundary_flux"] - now["axis_flux"])
    paths: list[Any] = [path for level in levels[np.isfinite(levels)] for path in contours.lines(level)]
    if inner := [part for path in paths if _lies_within(path, boundary) for part in (path, _GAP)]:
        yield line(name, *np.vstack(inner).T, most=None, colour=colour, style="thin")
    yield line(f"{name}: boundary", *boundary.T, most=None, colour=colour)
    yield line(f"{name}: axis", [now["axis_r"]], [now["axis_z"]], colour=colour, style="dots")


def _lies_within(path: NDArray[Any], boundary: NDArray[Any]) -> bool:
    """The same flux is found again about the coils, where it is no surface of the plasma."""
    return bool(len(boundary) and np.all((path >= boundary.min(axis=0)) & (path <= boundary.max(axis=0))))
