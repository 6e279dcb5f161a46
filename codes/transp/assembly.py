"""From the windows' output to the result, and how far to trust it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from codes.errors import FormatError
from codes.protocol import PieceOutput, Result
from codes.transp import tree
from codes.transp.failures import cause_in, has_aborted
from codes.transp.formats.cdf import Cdf
from codes.transp.windows import LARGE_MISMATCH, Window, mismatch, stitch, total
from connectors.errors import PermanentError
from connectors.signals import Signal, Value


@dataclass(frozen=True)
class Notes:
    """What `assemble` needs to know of the preparation, as JSON."""

    windows: dict[str, dict[str, float]]
    """By run id, in order of time."""
    shot: int
    device: str
    engine: str
    namelist: list[str]
    variables: list[str]
    grid_s: list[float]
    magnetic_energy_j: list[float] | None
    shortfalls: list[str]
    quality: dict[str, Any]


def assemble(notes: Notes, outputs: Mapping[str, PieceOutput]) -> Result:
    step_s = notes.grid_s[1] - notes.grid_s[0]
    parts, failures = [], []
    for run_id, times in notes.windows.items():
        window = Window(**times)
        try:
            parts.append((window, _cdf(run_id, outputs.get(run_id), window.end_s - 1.5 * step_s)))
        except PermanentError as error:
            failures.append(f"Run {run_id}, for {window.own_start_s:g} to {window.own_end_s:g} s, {error}")
    if not parts:
        raise PermanentError(failures[0])

    whole = stitch(parts, step_s)
    seams = [mismatch(a, b, w.own_end_s, whole) for (w, a), (v, b) in pairwise(parts) if _meet(w, v)]
    withheld = [line for _, part in parts for line in str(part.attributes.get("WITHHELD", "")).splitlines()]
    names, unmatched = tree.choose(whole, notes.variables)
    shortfalls = [*notes.shortfalls, *failures, *dict.fromkeys(filter(None, map(str.strip, withheld)))]
    shortfalls += [f"The engine gave no variable {pattern}." for pattern in unmatched]
    shortfalls += [
        f"At the seam at {seam['time_s']:g} s the windows differ by {seam['mismatch']:.0%} in "
        f"{seam['variable']}; a longer overlap_s lessens that."
        for seam in seams
        if seam["mismatch"] > LARGE_MISMATCH
    ]

    engine = str(whole.attributes.get("ENGINE") or notes.engine)
    version = str(whole.attributes.get("ENGINE_VERSION") or whole.attributes.get("TRANSP_version", ""))
    nodes: dict[str, Value] = {
        ":NAME_LIST": notes.namelist,
        ":RUNID": next(iter(notes.windows)),
        ":DEVICE": notes.device,
        ":SOURCE_SHOT": Signal(np.array(notes.shot)),
        ":NAME_OF_CODE": engine,
    }
    quality = {
        **notes.quality,
        **_stored_energy(whole, notes),
        "run_ids": list(notes.windows),
        "seams": seams,
    }
    return Result(nodes | tree.output_nodes(whole, names), engine, version, shortfalls, quality)


def _meet(before: Window, after: Window) -> bool:
    return before.own_end_s == after.own_start_s


def _cdf(run_id: str, output: PieceOutput | None, least_end_s: float) -> Cdf:
    if output is None:
        raise PermanentError("never ended.")
    cdf: Cdf | FormatError | None = output.files.get(f"{run_id}.CDF")
    if output.exit_status or has_aborted(output.log):
        fault = f"stopped with exit status {output.exit_status}" if output.exit_status else "aborted"
    elif cdf is None:
        fault = f"left no {run_id}.CDF"
    elif isinstance(cdf, FormatError):
        fault = f"left a CDF that cannot be read ({cdf})"
    elif (last_s := cdf["TIME3"][-1]) < least_end_s:
        fault = f"stopped early, at {last_s:g} s"
    else:
        return cdf
    raise PermanentError(f"{fault}. From its log:\n{cause_in(output.log)}")


def _stored_energy(cdf: Cdf, notes: Notes) -> dict[str, float]:
    """The profiles' stored energy against the equilibrium's: two measurements that share no diagnostic."""
    name = next((name for name in ("UTOTL", "UTHRM") if name in cdf and "DVOL" in cdf), None)
    if name is None:
        return {}
    times_s, kinetic_j = total(cdf, name)
    if not (known := np.isfinite(kinetic_j)).any():
        return {}
    summary = {"kinetic_energy_j": float(np.median(kinetic_j[known]))}
    if notes.magnetic_energy_j:
        magnetic_j = np.interp(times_s, notes.grid_s, notes.magnetic_energy_j)
        if (both := known & (magnetic_j > 0)).any():
            summary["magnetic_energy_j"] = float(np.median(magnetic_j[both]))
            summary["kinetic_over_magnetic_energy"] = float(np.median(kinetic_j[both] / magnetic_j[both]))
    return summary
