"""Ends the runs that can come to nothing, and repeats those whose missing input has come."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from intershot.facility.model import Facility
from intershot.ledger.models import Run
from intershot.ledger.phases import announced
from intershot.ledger.readiness import Hopeless, readiness
from intershot.ledger.runs import add_run, end_run, locked_run, locked_shot, results
from intershot.ledger.versions import standing_version


def end_hopeless(facility: Facility) -> None:
    open_runs = Run.objects.filter(state__in=Run.OPEN)
    for run in open_runs.filter(~Q(analysis__in=list(facility.analyses)) | ~Q(shadow=facility.shadow)):
        give_up(run, Hopeless(Run.State.CANCELLED, "The facility file no longer has it in this form.", []))
    # A backfill can be thousands of runs long, so each is looked at only when its turn comes.
    for run in open_runs.filter(Q(live=True) | Q(state=Run.State.RUNNING), ready_at=None).order_by("id"):
        if isinstance(verdict := readiness(facility, run), Hopeless):
            give_up(run, verdict)


def give_up(run: Run, verdict: Hopeless) -> None:
    with locked_run(run.id) as run:
        if run.state in Run.OPEN:
            run.went_without = verdict.without
            end_run(run, verdict.state, verdict.reason)


def repeat_for_late_inputs(facility: Facility) -> None:
    later = Run.objects.filter(
        shot=OuterRef("shot"), analysis=OuterRef("analysis"), number__gt=OuterRef("number")
    )
    lacking = (
        Run.objects.filter(ended_at__gte=timezone.now() - timedelta(seconds=facility.events.late_s))
        .filter(
            ~Exists(later),
            analysis__in=list(facility.analyses),
            shadow=facility.shadow,
            shot__aborted_at=None,
        )
        .exclude(went_without=[])
        .exclude(origin=Run.Origin.REQUEST)
    )
    for run in lacking.select_related("shot").order_by("id"):
        if _has_come(facility, run) and standing_version(run.analysis).enabled:
            with locked_shot(facility, run.shot_id) as shot:
                if lacking.filter(id=run.id).exists():
                    add_run(facility, shot, run.analysis, Run.Origin.LATE_INPUT)


def _has_come(facility: Facility, run: Run) -> bool:
    phases = announced(run.shot)
    return any(
        results(facility, run.shot_id, name).filter(arming=run.shot.arming).exists()
        if name in facility.analyses
        else name in phases
        for name in run.went_without
    )
