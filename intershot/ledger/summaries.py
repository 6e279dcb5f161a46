"""A run as scripts see it, on the command line and in the API."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from pydantic import BaseModel

from intershot.ledger.models import Attempt, Run


class RunSummary(BaseModel):
    id: int
    shot: int
    analysis: str
    number: int
    state: str
    reason: str
    stage: str | None
    """The stage that it is in, while it is running."""
    pieces: int
    pieces_done: int
    site: str | None
    job_id: str | None
    settings_version: int | None
    engine: str | None
    tree: str
    pulse: int | None
    latency_s: float | None
    turnaround_s: float | None
    overhead_s: float | None
    stages: dict[str, float]
    """Seconds on the critical path."""
    quality: dict[str, Any]
    created_at: datetime
    ended_at: datetime | None


def with_details(runs: QuerySet[Run]) -> QuerySet[Run]:
    """The same runs, with what `summary` reads loaded in two queries."""
    return runs.select_related("shot", "settings").prefetch_related("attempts")


def leading_attempt(run: Run) -> Attempt | None:
    """The attempt that speaks for the run: its publisher, else the one that is furthest, else the last."""
    return max(
        run.attempts.all(),
        key=lambda a: (a.id == run.publisher_id, a.step if a.state == Attempt.State.ACTIVE else -1, a.number),
        default=None,
    )


def summary(run: Run) -> RunSummary:
    attempt = leading_attempt(run)
    return RunSummary(
        id=run.id,
        shot=run.shot_id,
        analysis=run.analysis,
        number=run.number,
        state=run.state,
        reason=run.reason,
        stage=attempt.stage if attempt and run.state == Run.State.RUNNING else None,
        pieces=attempt.pieces if attempt else 0,
        pieces_done=attempt.pieces_done if attempt else 0,
        site=attempt.site if attempt else None,
        job_id=(attempt.job_id or None) if attempt else None,
        settings_version=run.settings.number if run.settings else None,
        engine=run.engine or None,
        tree=run.tree,
        pulse=run.pulse if run.state in Run.WITH_RESULT else None,
        latency_s=run.latency_s,
        turnaround_s=run.turnaround_s,
        overhead_s=run.overhead_s,
        stages=run.shares,
        quality=run.quality,
        created_at=run.created_at,
        ended_at=run.ended_at,
    )
