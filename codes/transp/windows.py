"""Cuts a run into overlapping time windows, and stitches their results together.

An interpretive run forgets its past as its fast ions slow down. So a window that starts a few slowing-down
times before its seam agrees there with the window before it, and how well it does is measured.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from codes.transp.formats.cdf import Cdf, Variable
from codes.transp.series import Array
from connectors.errors import PermanentError
from connectors.signals import Signal

SLOWING_DOWN_TIMES = 5
LARGE_MISMATCH = 0.03

_MARGIN_STEPS = 2
"""A window runs on past its seam, so that time derivatives are centred there."""
_RF_TAIL_EV = 2e5
_COULOMB_LOGARITHM = 17
_TIME_AXES = ("TIME", "TIME3")
_WATCHED = ("UTOTL", "UFASTPP", "UBPRP", "BDENS", "PBE", "PBI", "PEICH", "PIICH", "TAUEA", "NEUTT")


@dataclass(frozen=True)
class Window:
    start_s: float
    end_s: float
    own_start_s: float
    """Its results count from this seam to the next."""
    own_end_s: float


def cut(grid_s: Array, count: int, overlap_s: float) -> list[Window]:
    """Windows of equal length, fewer if the overlap leaves no room for that many."""
    last = len(grid_s) - 1
    lead = math.ceil(overlap_s / (grid_s[1] - grid_s[0]) - 1e-6)
    # The first window needs no lead, so it keeps that much more.
    count = max(1, min(count, (last - lead) // _MARGIN_STEPS))
    seams = [0, *(lead + round(i * (last - lead) / count) for i in range(1, count)), last]
    return [
        Window(*grid_s[[max(start - lead, 0), min(end + _MARGIN_STEPS, last), start, end]].tolist())
        for start, end in pairwise(seams)
    ]


def default_overlap_s(inputs: Mapping[str, Signal], step_s: float) -> float:
    """Several times the longest that a fast ion born on the axis takes to slow down.

    Stix, Plasma Physics 14 (1972) 367, for deuterons in deuterium; a proton takes less.
    """
    density_cm3, temperature_ev = (inputs[name].data[:, 0].astype(float) for name in ("NER", "TER"))
    energy_ev = np.zeros_like(density_cm3)
    if "NB2" in inputs:
        power_w, voltage_v, *_ = np.split(inputs["NB2"].data, 4)
        energy_ev = np.maximum.accumulate((voltage_v * (power_w > 0.01 * power_w.max())).max(axis=0))
    if "RFP" in inputs:
        is_on = inputs["RFP"].data.sum(axis=0) > 0.01 * inputs["RFP"].data.max()
        energy_ev = np.maximum(energy_ev, _RF_TAIL_EV * np.maximum.accumulate(is_on))
    on_electrons_s = 6.27e8 * 2 * temperature_ev**1.5 / (density_cm3 * _COULOMB_LOGARITHM)
    slowing_down_s = on_electrons_s / 3 * np.log1p((energy_ev / (18.6 * temperature_ev)) ** 1.5)
    return max(SLOWING_DOWN_TIMES * float(slowing_down_s.max()), (_MARGIN_STEPS + 1) * step_s)


def stitch(parts: Sequence[tuple[Window, Cdf]], step_s: float) -> Cdf:
    """One result from each window's own times."""
    kept = []
    for window, cdf in parts:
        low_s = window.own_start_s - step_s / 100
        high_s = np.inf if window.own_end_s == window.end_s else window.own_end_s - step_s / 100
        kept.append((cdf, {a: (cdf[a] >= low_s) & (cdf[a] < high_s) for a in _TIME_AXES if a in cdf}))
    variables = {}
    for name, variable in {n: v for _, cdf in parts for n, v in cdf.variables.items()}.items():
        if variable.dimensions and (axis := variable.dimensions[0]) in _TIME_AXES:
            blocks = [_block(name, variable, cdf, rows[axis]) for cdf, rows in kept]
            variables[name] = replace(variable, values=np.concatenate(blocks))
    return Cdf(variables, parts[0][1].attributes)


def mismatch(before: Cdf, after: Cdf, seam_s: float, whole: Cdf) -> dict[str, Any]:
    """The largest difference between two windows at their seam, relative to the variable's high values."""
    shares = {}
    for name in _WATCHED:
        if name in before and name in after:
            one, other = (np.interp(seam_s, *total(cdf, name)) for cdf in (before, after))
            # The confinement time is unbounded where the power that is lost passes through zero.
            scale = max(abs(one), abs(other), np.quantile(np.abs(np.nan_to_num(total(whole, name)[1])), 0.9))
            if scale > 0 and np.isfinite(one - other):
                shares[name] = float(abs(one - other) / scale)
    worst = max(shares, key=shares.__getitem__, default="")
    return {"time_s": seam_s, "variable": worst, "mismatch": round(shares.get(worst, 0), 5)}


def total(cdf: Cdf, name: str) -> tuple[Array, Array]:
    """Times, and a scalar or a density's volume integral."""
    variable = cdf.variables[name]
    values = variable.values.astype(float)
    times_s = cdf[variable.dimensions[0]].astype(float)
    return times_s, (values * cdf["DVOL"]).sum(axis=1) if values.ndim == 2 else values


def _block(name: str, like: Variable, part: Cdf, rows: Any) -> Any:
    if name not in part:  # The engine withheld it in this window alone.
        return np.full((rows.sum(), *like.values.shape[1:]), np.nan, np.float32)
    if part[name].shape[1:] != like.values.shape[1:]:
        raise PermanentError(f"The windows cannot be stitched: they have {name} on grids of different sizes")
    return part[name][rows]
