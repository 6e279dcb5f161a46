"""Moves a live run off a site on which it will be late, if another site is expected to gain a pulse."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from intershot.dispatcher.admission import start_attempts
from intershot.dispatcher.capacity import Capacity
from intershot.facility.model import Facility
from intershot.ledger.health import sick_sites
from intershot.ledger.models import Attempt, Pause
from intershot.ledger.runs import end_attempt, locked_run
from intershot.ledger.sync import locked
from intershot.ledger.versions import sites_of
from intershot.timing.cycle import cycles_behind
from intershot.timing.forecast import Step
from intershot.timing.history import forecast_for, progress, published
from intershot.timing.words import duration

_FEWEST_RUNS = 5
_RESTART_S = 5  # A new attempt's DAG run starts while the result waits, which no like run's did.
_STALE_CYCLES = 5


def leave_late_sites(facility: Facility) -> None:
    for attempt in _movable(facility).select_related("run__shot", "run__settings"):
        if move := _better_site(facility, attempt):
            _move(facility, attempt, *move)


def _movable(facility: Facility) -> QuerySet[Attempt]:
    """Only a run's first and only attempt, so that no run moves twice."""
    names = [name for name, analysis in facility.analyses.items() if analysis.leave_if_late]
    return (
        Attempt.objects.filter(
            state=Attempt.State.ACTIVE,
            step=Attempt.Step.LAUNCHED,
            stage__in=("queue", "compute"),
            run__live=True,
            run__analysis__in=names,
            run__shot__pulse_at__isnull=False,
        )
        .exclude(run__analysis__in=Pause.objects.values("analysis"))
        .exclude(Exists(Attempt.objects.filter(run=OuterRef("run")).exclude(id=OuterRef("id"))))
    )


def _better_site(facility: Facility, attempt: Attempt) -> tuple[str, str] | None:
    """The site and the reason. Even a slow run there must gain a pulse on staying."""
    run, now = attempt.run, timezone.now()
    assert run.settings
    assert run.ready_at
    assert run.shot.pulse_at
    unfit = {attempt.site, *sick_sites()}
    others = [site for site in sites_of(facility, run.settings) if site not in unfit]
    if not others or (staying_s := _staying_s(facility, attempt)) is None:
        return None
    so_far_s = (now - run.shot.pulse_at).total_seconds()
    behind = cycles_behind(so_far_s + staying_s, facility.cycle_s)
    for site in others if behind else ():
        forecast = forecast_for(facility, run.analysis, site, run.settings.values)
        if forecast.runs < _FEWEST_RUNS or not (there := forecast.remaining()):
            continue
        gains = cycles_behind(so_far_s + _RESTART_S + there.high, facility.cycle_s) < behind
        if gains and _has_room(facility, attempt, site):
            return site, (
                f"It would have been late: {duration(staying_s)} more on {attempt.site}, "
                f"against {duration(there.median)} on {site}."
            )
    return None


def _staying_s(facility: Facility, attempt: Attempt) -> float | None:
    run, now = attempt.run, timezone.now()
    assert run.settings
    assert run.ready_at
    forecast = forecast_for(facility, run.analysis, attempt.site, run.settings.values)
    step, elapsed_s = progress(attempt, run.ready_at, now)
    if not (left := forecast.remaining(step, elapsed_s)):
        return None
    # A site that every run left could never show that it has recovered, so now and then one stays.
    lately = now - timedelta(seconds=_STALE_CYCLES * facility.cycle_s)
    known = published(facility, run.analysis, attempt.site).filter(ended_at__gte=lately)
    if not forecast.is_overdue(step, elapsed_s) and not known.exists():
        return None
    # Leaving throws away what has been computed, so a job that has started gets the benefit of the doubt.
    return left.low if step == Step.COMPUTE else left.median


def _has_room(facility: Facility, attempt: Attempt, site: str) -> bool:
    active = Attempt.objects.filter(state=Attempt.State.ACTIVE).exclude(id=attempt.id)
    return Capacity(facility, active.select_related("run")).has_room(attempt.run, site)


def _move(facility: Facility, attempt: Attempt, site: str, reason: str) -> None:
    with locked("dispatcher"), locked_run(attempt.run_id) as run:
        unchanged = _movable(facility).filter(id=attempt.id, stage=attempt.stage).exists()
        if unchanged and _has_room(facility, attempt, site):
            end_attempt(attempt, Attempt.State.LOST, reason)
            start_attempts(run, [site])
