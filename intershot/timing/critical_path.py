"""Divides a run's turnaround among its overlapping stages."""

from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise

STAGES = ("circuit", "wait", "fetch", "prepare", "ship", "queue", "compute", "collect", "write_back")
ORCHESTRATION = "orchestration"

# Where stages overlap, the moment goes to the one that the result was waiting for.
_PRECEDENCE = ("compute", "queue", "ship", "prepare", "fetch", "collect", "write_back", "wait", "circuit")

StageSpan = tuple[str, datetime, datetime]


def critical_path(
    ready_at: datetime, ended_at: datetime, spans: Iterable[StageSpan], abandoned: Iterable[StageSpan] = ()
) -> dict[str, float]:
    """Seconds by stage, which add up to the turnaround.

    `abandoned` are the spans of attempts that did not give the result. They claim only what `spans` leave,
    and their computing is no part of `compute`: to the result it was overhead.
    """
    ranked = sorted(spans, key=_rank) + sorted((s for s in abandoned if s[0] != "compute"), key=_rank)
    edges = {edge for _, start, end in ranked for edge in (start, end) if ready_at < edge < ended_at}
    shares = dict.fromkeys((*STAGES, ORCHESTRATION), 0.0)
    for left, right in pairwise([ready_at, *sorted(edges), ended_at]):
        stage = next((stage for stage, start, end in ranked if start <= left and right <= end), ORCHESTRATION)
        shares[stage] += (right - left).total_seconds()
    return {stage: seconds for stage, seconds in shares.items() if seconds > 0}


def _rank(span: StageSpan) -> int:
    return _PRECEDENCE.index(span[0])


def covered_s(intervals: Iterable[tuple[datetime, datetime]]) -> float:
    """The time in which at least one of the intervals lasts."""
    total_s, reached = 0.0, None
    for start, end in sorted(intervals):
        start = max(start, reached or start)
        reached = max(start, end)
        total_s += (reached - start).total_seconds()
    return total_s
