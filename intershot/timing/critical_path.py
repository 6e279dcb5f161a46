"""Divides a run's turnaround among its overlapping stages."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import pairwise
from typing import Any, TypeVar

STAGES = ("circuit", "wait", "fetch", "prepare", "ship", "queue", "compute", "collect", "write_back")
ORCHESTRATION = "orchestration"

# Where stages overlap, the moment goes to the one that the result was waiting for.
_PRECEDENCE = ("compute", "queue", "ship", "prepare", "fetch", "collect", "write_back", "wait", "circuit")

StageSpan = tuple[str, datetime, datetime, *tuple[Any, ...]]
SpanT = TypeVar("SpanT", bound=StageSpan)


def critical_path(
    ready_at: datetime, ended_at: datetime, spans: Iterable[StageSpan], abandoned: Iterable[StageSpan] = ()
) -> dict[str, float]:
    """Seconds by stage, which add up to the turnaround.

    `abandoned` are the spans of attempts that did not give the result. They claim only what `spans` leave,
    and their computing is no part of `compute`: to the result it was overhead.
    """
    shares = dict.fromkeys((*STAGES, ORCHESTRATION), 0.0)
    for span, seconds in claims(ready_at, ended_at, spans, abandoned):
        shares[span[0] if span else ORCHESTRATION] += seconds
    return {stage: seconds for stage, seconds in shares.items() if seconds > 0}


def claims(
    ready_at: datetime, ended_at: datetime, spans: Iterable[SpanT], abandoned: Iterable[SpanT]
) -> Iterator[tuple[SpanT | None, float]]:
    """The turnaround in consecutive lengths, each with the span that claims it, if any does."""
    ranked = sorted(spans, key=_rank) + sorted((s for s in abandoned if s[0] != "compute"), key=_rank)
    edges = {edge for span in ranked for edge in (span[1], span[2]) if ready_at < edge < ended_at}
    for left, right in pairwise([ready_at, *sorted(edges), ended_at]):
        claimant = next((span for span in ranked if span[1] <= left and right <= span[2]), None)
        yield claimant, (right - left).total_seconds()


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
