"""Finds like runs in the ledger, and how far an attempt has come."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any

from django.db.models import Prefetch, QuerySet

from connectors.config import Config
from connectors.errors import PermanentError
from intershot.facility.model import Facility
from intershot.ledger.models import Attempt, Run, SettingsVersion, Span
from intershot.ledger.versions import checked_settings
from intershot.timing.forecast import FEWEST_RUNS, LIKE_RUNS, Forecast, Past, Step

_STEPS = {"queue": Step.QUEUE, "compute": Step.COMPUTE, "collect": Step.FINISH, "write_back": Step.FINISH}


def forecast_for(facility: Facility, analysis: str, site: str, values: Mapping[str, Any]) -> Forecast:
    """For a run with those settings. Imported records are of another system, so they do not count."""
    code = facility.analysis(analysis).bound_code
    latest = (
        published(facility, analysis, site)
        .select_related("run__shot", "run__settings")
        .prefetch_related(Prefetch("spans", Span.objects.filter(stage__in=("queue", "compute"))))
    )
    # Re-runs are slower: they have no arming phase to get ready in, and a backfill's runs crowd each other.
    attempts = list(latest.filter(run__live=True)[: 2 * LIKE_RUNS])
    if len(attempts) < FEWEST_RUNS:
        attempts = list(latest[: 2 * LIKE_RUNS])

    @cache
    def settings_of(version: SettingsVersion | None) -> Config:
        return checked_settings(facility, analysis, version.values if version else values)

    # A re-run waits for no pulse, so it borrows the wait of the nearest run that did.
    inputs_s = next((s for attempt in attempts if (s := _inputs_s(attempt.run)) is not None), 0.0)
    history = []
    for attempt in attempts:
        run = attempt.run
        assert run.settings
        inputs_s = _inputs_s(run) or inputs_s
        seconds = (inputs_s, *_seconds(attempt))
        if run.settings.values == values:
            history.append(Past(seconds))
            continue
        # Settings that the set-up no longer allows, or a result that does not give its size, are no guide.
        with suppress(PermanentError, KeyError):
            ratio = code.work_ratio(settings_of(None), settings_of(run.settings), run.quality)
            history.append(Past(seconds, same_settings=False, work_ratio=ratio))
    return Forecast(history)


def published(facility: Facility, analysis: str, site: str) -> QuerySet[Attempt]:
    """The attempts that a forecast goes by, the latest first."""
    return Attempt.objects.filter(
        state=Attempt.State.PUBLISHED,
        site=site,
        launched_at__isnull=False,
        run__analysis=analysis,
        run__shot__simulated=facility.simulated,
        run__retried_at=None,
        run__settings__isnull=False,
        run__ready_at__isnull=False,
    ).order_by("-id")


def _inputs_s(run: Run) -> float | None:
    if run.origin == Run.Origin.SHOT and run.ready_at and run.shot.pulse_at:
        return max((run.ready_at - run.shot.pulse_at).total_seconds(), 0)
    return None


def _seconds(attempt: Attempt) -> tuple[float, ...]:
    """Its own, without what the run lost on another site."""
    run = attempt.run
    assert run.ready_at
    assert run.ended_at
    assert attempt.launched_at
    queue_s, compute_s = (
        sum((span.end - span.start).total_seconds() for span in attempt.spans.all() if span.stage == stage)
        for stage in ("queue", "compute")
    )
    stage_in_s = (attempt.launched_at - max(attempt.admitted_at, run.ready_at)).total_seconds()
    finish_s = (run.ended_at - attempt.launched_at).total_seconds() - queue_s - compute_s
    return max(stage_in_s, 0), queue_s, compute_s, max(finish_s, 0)


def progress(attempt: Attempt, ready_at: datetime, now: datetime) -> tuple[Step, float]:
    """The step that an attempt is in, and for how many seconds it has been."""
    step = _STEPS.get(attempt.stage, Step.STAGE_IN)
    since = max(attempt.admitted_at, ready_at) if step == Step.STAGE_IN else attempt.stage_at or now
    return step, max((now - since).total_seconds(), 0)
