"""Runs as lists show them, on pages and in the API."""

from collections.abc import Sequence
from typing import Literal

from django.db.models import QuerySet
from django.http import Http404
from pydantic import Field

from intershot.ledger.models import Run
from intershot.ledger.summaries import RunSummary, summary, with_details
from intershot.timing.lateness import pulses_behind
from webapp.paging import Window

State = Literal["open", "pending", "running", "succeeded", "degraded", "skipped", "failed", "cancelled"]


class RunRow(RunSummary):
    pulses_behind: int | None
    """Later pulses that fired before its result, or so far. Null for a backfill, or if none will come."""


class RunQuery(Window):
    shot: int | None = None
    analysis: str | None = None
    state: State | None = Field(default=None, description="`open` is pending or running.")

    def runs(self) -> QuerySet[Run]:
        states = Run.OPEN if self.state == "open" else self.state and [self.state]
        wanted = {"shot": self.shot, "analysis": self.analysis, "state__in": states}
        return with_details(Run.objects.filter(**{k: v for k, v in wanted.items() if v is not None}))


def rows(runs: Sequence[Run]) -> list[RunRow]:
    """Of runs that were loaded `with_details`."""
    behind = pulses_behind(runs)
    return [RunRow(**dict(summary(run)), pulses_behind=behind.get(run.id)) for run in runs]


def find_run(run_id: int) -> Run:
    if run := with_details(Run.objects.filter(id=run_id)).first():
        return run
    raise Http404(f"There is no run with the id {run_id}.")
