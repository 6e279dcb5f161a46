"""Lays out the charts, which are SVG so that a report needs no script. Places are percentages of the plot."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from intershot.timing.answers import Day
from intershot.timing.selection import PARTS
from intershot.timing.words import counted, duration

MOST_SHOTS = 120
_MOST_DAYS = 120
_FEWEST_SLOTS = 12
_LABELS = 6


@dataclass(frozen=True)
class Box:
    style: str
    x: float
    width: float
    low: float
    high: float
    tip: str


@dataclass
class Chart:
    title: str
    top: float
    """The value at the top of the plot."""
    units: str
    boxes: list[Box] = field(default_factory=list)
    x_labels: list[tuple[float, str]] = field(default_factory=list)
    legend: dict[str, str] = field(default_factory=dict)
    cycle_y: float | None = None
    cycle_x: float | None = None
    note: str = ""

    def y(self, value: float) -> float:
        return min(100 * value / self.top, 100)

    @property
    def y_labels(self) -> list[tuple[float, str]]:
        step = _round_step(self.top / 5) if self.units else max(_round_step(self.top / 5), 1)
        return [(self.y(value), f"{value:g}{self.units}") for value in np.arange(0, self.top * 1.0001, step)]


def _round_step(least: float) -> float:
    unit = 10.0 ** math.floor(math.log10(least))
    return next(unit * times for times in (1, 2, 5, 10) if unit * times >= least)


def _slots(chart: Chart, labels: Sequence[str]) -> tuple[list[float], float]:
    """The left edge of each of a row of bars, and their width."""
    pitch = 100 / max(len(labels), _FEWEST_SLOTS)
    every = math.ceil(max(len(labels), _FEWEST_SLOTS) / _LABELS)
    chart.x_labels = [((place + 0.5) * pitch, labels[place]) for place in range(0, len(labels), every)]
    return [(place + 0.1) * pitch for place in range(len(labels))], 0.8 * pitch


def _reach_s(latency_s: pd.Series, cycle_s: float) -> float:
    """Far enough for the cycle and nearly all runs, but not for a wild one that would flatten the rest."""
    known = latency_s.dropna()
    return 1.08 * max(cycle_s, min(known.max(), 3 * known.quantile(0.9)) if len(known) else 0)


def shots(runs: pd.DataFrame, cycle_s: float) -> Chart:
    shown = runs.tail(MOST_SHOTS)
    title = "Each shot" if len(shown) == len(runs) else f"The latest {MOST_SHOTS} of {len(runs):,} shots"
    start = "its inputs" if shown["pulse_at"].isna().all() else "the pulse"
    chart = Chart(f"{title}, from {start} to the result", _reach_s(shown["latency_s"], cycle_s), " s")
    chart.cycle_y = chart.y(cycle_s)
    lefts, width = _slots(chart, [str(shot) for shot in shown["shot"]])
    for left, run in zip(lefts, shown.to_dict("records"), strict=True):
        if not run["has_result"]:
            chart.boxes.append(Box("no-result", left, width, 0, 100, f"Shot {run['shot']}: {run['state']}"))
            continue
        reached_s = 0.0
        for part in PARTS:
            if seconds := run[f"{part}_s"]:
                tip = f"Shot {run['shot']}: {part} {duration(seconds)} of {duration(run['latency_s'])}"
                chart.boxes.append(
                    Box(part, left, width, chart.y(reached_s), chart.y(reached_s + seconds), tip)
                )
                reached_s += seconds
    drawn = {box.style for box in chart.boxes}
    chart.legend = {style: re.sub("[-_]", " ", style) for style in (*PARTS, "no-result") if style in drawn}
    if cut := int((shown["latency_s"] > chart.top).sum()):
        chart.note = f"{counted(cut, 'bar')} cut short at the top."
    return chart


def distribution(seconds: pd.Series, name: str, cycle_s: float | None = None) -> Chart:
    """A histogram, whose last bar also holds all that lie beyond it."""
    reach_s = 1.02 * min(seconds.max(), 2 * seconds.quantile(0.95)) or seconds.max() or 1
    step_s = _round_step(reach_s / 40)
    bins = math.ceil(reach_s / step_s)
    counts = np.bincount(np.minimum(seconds // step_s, bins - 1).astype(int), minlength=bins)
    chart = Chart(f"Runs by {name}", 1.05 * counts.max(), "")
    for place in np.flatnonzero(counts):
        upper_s = max(seconds.max(), bins * step_s) if place == bins - 1 else (place + 1) * step_s
        tip = f"{counted(counts[place], 'run')} from {duration(place * step_s)} to {duration(upper_s)}"
        style = name if name in PARTS else "plain"
        chart.boxes.append(Box(style, 100 * (place + 0.05) / bins, 90 / bins, 0, chart.y(counts[place]), tip))
    end_s = bins * step_s
    chart.x_labels = [
        (100 * at / end_s, f"{at:g} s") for at in np.arange(0, 0.95 * end_s, _round_step(end_s / 5))
    ]
    if cycle_s and cycle_s < end_s:
        chart.cycle_x = 100 * cycle_s / end_s
    if seconds.max() > end_s:
        chart.note = f"The last bar reaches to {duration(seconds.max())}."
    return chart


def daily(days: Sequence[Day]) -> Chart:
    shown = [day for day in days if day.turnaround_p50_s is not None][-_MOST_DAYS:]
    highest_s = max((day.turnaround_p95_s or 0 for day in shown), default=0)
    chart = Chart("Turnaround by day", 1.05 * highest_s or 1, " s")
    chart.legend = {"plain": "median", "tail": "95th percentile"}
    lefts, width = _slots(chart, [f"{day.day.day} {day.day:%b}" for day in shown])
    for left, day in zip(lefts, shown, strict=True):
        p50_s, p95_s = day.turnaround_p50_s or 0, day.turnaround_p95_s or 0
        tip = f"{day.day}: median {duration(p50_s)}, 95th percentile {duration(p95_s)}"
        chart.boxes.append(Box("plain", left, width, 0, chart.y(p50_s), tip))
        chart.boxes.append(Box("tail", left, width, chart.y(p50_s), chart.y(p95_s), tip))
    return chart
