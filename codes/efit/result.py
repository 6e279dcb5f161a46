"""Joins the pieces' slices into a result, with what is missing from it and how far to trust it."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from codes.efit.notes import Notes
from codes.efit.times import describe_times
from codes.efit.tree import NAME_NODES, QUALITY, M, result_nodes
from codes.efit.verdicts import Slice, judge
from codes.protocol import PieceOutput, Result
from connectors.errors import PermanentError
from connectors.signals import Signal, Value

OPEN_ENGINE = "intershot-equilibrium"
MOST_CAUSES = 8
MOST_LISTED = 100


def assemble(notes: Notes, outputs: Mapping[str, PieceOutput]) -> Result:
    slices: list[Slice] = []
    failed = {time_us: cause for cause, times_us in notes.refused.items() for time_us in times_us}
    for piece, times_us in notes.pieces.items():
        for time_us, verdict in zip(times_us, judge(outputs.get(piece), notes.shot, times_us), strict=True):
            if isinstance(verdict, Slice):
                slices.append(verdict)
            else:
                failed[time_us] = verdict
    failed = dict(sorted(failed.items()))
    if not slices:
        raise PermanentError(" ".join(["Every slice failed.", *_failures(failed, notes)[:3]]))

    left_out = dict.fromkeys(notes.dropped, "The settings drop it") | notes.screened
    engine, version = _engine(notes, outputs, slices[0])
    return Result(
        nodes=result_nodes(slices) | _quality_nodes(notes, failed, left_out),
        engine=engine,
        engine_version=version,
        shortfalls=[*notes.shortfalls, *_failures(failed, notes), *_doubts(slices, notes)],
        quality=_quality(notes, slices, failed, left_out),
    )


def _slices_at(times_us: Sequence[int], notes: Notes) -> str:
    times = describe_times(np.divide(times_us, 1000), np.divide(notes.times_us, 1000))
    return f"{len(times_us)} of {len(notes.times_us)} slices, at {times}"


def _failures(failed: Mapping[int, str], notes: Notes) -> list[str]:
    by_cause = defaultdict(list)
    for time_us, cause in failed.items():
        by_cause[cause].append(time_us)
    ranked = sorted(by_cause.items(), key=lambda item: -len(item[1]))
    if rare := sorted(time_us for _, times_us in ranked[MOST_CAUSES:] for time_us in times_us):
        ranked[MOST_CAUSES:] = [("The causes are in the tree", rare)]
    return [
        f"No result for {_slices_at(times_us, notes)}: {cause.rstrip('.')}." for cause, times_us in ranked
    ]


def _doubts(slices: Sequence[Slice], notes: Notes) -> list[str]:
    doubts = {
        f"χ² is above {notes.most_chi_squared:g}": [
            s.time_us for s in slices if not s.a.scalars["chisq"] <= notes.most_chi_squared
        ],
        "The m-file is absent or damaged": [s.time_us for s in slices if s.m is None],
    }
    return [f"{doubt} for {_slices_at(times_us, notes)}." for doubt, times_us in doubts.items() if times_us]


def _engine(notes: Notes, outputs: Mapping[str, PieceOutput], sample: Slice) -> tuple[str, str]:
    """The engine's name and version. Ours never passes as EFIT, whatever the site calls it."""
    heads = "\n".join(output.log[:4000] for output in outputs.values())
    ours = re.search(rf"^{OPEN_ENGINE} (\d\S*)", heads, re.MULTILINE)
    if ours or sample.g.case.upper().startswith("INTERSHO"):
        return OPEN_ENGINE, ours[1] if ours else ""
    commit = re.search(r"Git hash +([0-9a-f]{7,12})", heads)
    date = re.search(r"\d\d/\d\d/\d{4}", sample.g.case)
    return notes.engine, commit[1] if commit else date[0] if date else ""


def _quality_nodes(notes: Notes, failed: Mapping[int, str], left_out: Mapping[str, str]) -> dict[str, Value]:
    nodes: dict[str, Value] = {
        f"{M}:{node}": notes.channels[kind] for kind, node in NAME_NODES.items() if kind in notes.channels
    }
    if left_out:
        nodes |= {f"{QUALITY}:DROPPED": list(left_out), f"{QUALITY}:DROPPED_WHY": list(left_out.values())}
    if failed:
        nodes[f"{QUALITY}:FAILED_TIME"] = Signal(np.divide(list(failed), 1000), "ms")
        nodes[f"{QUALITY}:FAILED_CAUSE"] = list(failed.values())
    return nodes


def _quality(
    notes: Notes, slices: Sequence[Slice], failed: Mapping[int, str], left_out: Mapping[str, str]
) -> dict[str, Any]:
    chi_squared = np.array([s.a.scalars["chisq"] for s in slices])
    chi_squared = chi_squared[np.isfinite(chi_squared)]
    return {
        "slices": len(slices),
        "slices_failed": len(failed),
        "slices_without_plasma": notes.without_plasma,
        "first_ms": slices[0].time_us / 1000,
        "last_ms": slices[-1].time_us / 1000,
        "chi_squared_median": float(np.median(chi_squared)) if chi_squared.size else None,
        "chi_squared_max": float(chi_squared.max()) if chi_squared.size else None,
        "failed_times_ms": [time_us / 1000 for time_us in list(failed)[:MOST_LISTED]],
        "dropped_channels": dict(left_out),
        "efit_flags": dict(Counter(str(s.a.lflag) for s in slices if s.a.lflag)),
    }
