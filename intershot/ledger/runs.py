"""The start and end of runs and attempts. Every change of their state goes through here."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from intershot.facility.model import Facility
from intershot.ledger.models import Attempt, Run, SettingsVersion, Shot, Span
from intershot.ledger.sync import wake
from intershot.timing.critical_path import critical_path

log = logging.getLogger(__name__)


@contextmanager
def locked_shot(facility: Facility, number: int) -> Iterator[Shot]:
    """A transaction that holds the shot's row, which is made if need be. Take it before a run's."""
    with transaction.atomic():
        shots = Shot.objects.select_for_update(no_key=True)
        yield shots.get_or_create(number=number, defaults={"simulated": facility.simulated})[0]


@contextmanager
def locked_run(run_id: int) -> Iterator[Run]:
    """A transaction that holds the run's row."""
    with transaction.atomic():
        yield Run.objects.select_for_update(no_key=True).get(id=run_id)


def add_run(
    facility: Facility, shot: Shot, analysis: str, origin: Run.Origin, settings: SettingsVersion | None = None
) -> Run:
    """Call it inside `locked_shot`."""
    run = shot.runs.create(
        analysis=analysis,
        number=max(shot.runs.filter(analysis=analysis).values_list("number", flat=True), default=0) + 1,
        arming=shot.arming,
        origin=origin,
        live=origin != Run.Origin.REQUEST,
        shadow=facility.shadow,
        tree=facility.result_tree(analysis),
        settings=settings,
    )
    wake()
    return run


def results(facility: Facility, shot: int, analysis: str) -> QuerySet[Run]:
    """The shot's runs that have a result in the analysis's tree. The last is the current one."""
    tree = facility.result_tree(analysis)
    return Run.objects.filter(shot=shot, analysis=analysis, tree=tree, state__in=Run.WITH_RESULT).order_by(
        "number"
    )


def end_attempt(attempt: Attempt, state: Attempt.State, reason: str = "") -> None:
    """Call it inside `locked_run`. Its tasks notice and stop, and what it left on its site is removed."""
    attempt.state, attempt.reason, attempt.ended_at = state, reason, timezone.now()
    attempt.save(update_fields=["state", "reason", "ended_at"])
    wake()


def end_run(run: Run, state: Run.State, reason: str = "", at: datetime | None = None) -> None:
    """Call it inside `locked_run`."""
    for attempt in run.attempts.filter(state=Attempt.State.ACTIVE):
        end_attempt(attempt, Attempt.State.CANCELLED, f"The run has ended as {state}.")
    run.state, run.reason, run.ended_at = state, reason, at or timezone.now()
    if run.ready_at:
        last = run.publisher_id or run.attempts.values_list("id", flat=True).last()
        spans = Span.objects.filter(attempt__run=run).values_list("stage", "start", "end")
        run.shares = critical_path(
            run.ready_at, run.ended_at, spans.filter(attempt=last), spans.exclude(attempt=last)
        )
    run.save()
    log.info("%s: %s. %s", run, state, reason)
    wake()


def cancel_run(run_id: int, reason: str) -> bool:
    """Whether it could be cancelled: a run that has ended, or is writing its result, cannot."""
    with locked_run(run_id) as run:
        if run.state not in Run.OPEN or run.publisher_id:
            return False
        end_run(run, Run.State.CANCELLED, reason)
        return True
