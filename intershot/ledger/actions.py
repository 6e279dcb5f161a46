"""What people ask for. The command line, the pages and the API all come through here, and are audited."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils import timezone

from connectors.errors import PermanentError
from intershot.facility.model import Facility
from intershot.ledger.models import Attempt, Audit, Pause, Run, SettingsVersion, Shot
from intershot.ledger.runs import add_run, cancel_run, locked_run, locked_shot, results
from intershot.ledger.sync import wake
from intershot.ledger.versions import add_version, checked_settings, checked_sites, standing_version


def request_runs(
    facility: Facility,
    shots: Sequence[int],
    analyses: Sequence[str],
    by: str,
    changes: Mapping[str, Any] | None = None,
    sites: Sequence[str] | None = None,
) -> list[Run]:
    """New runs of `analyses` (by default all that are on), and of whatever they need that has no result.

    `changes` replace some of the standing settings, and `sites` the standing sites, for these runs alone.
    """
    for number in shots:
        if not facility.mdsplus.is_shot_number(number):
            raise PermanentError(f"{number} cannot be a shot: it is out of range, or in mdsplus.pulse_range.")
    for name in analyses:
        facility.analysis(name)
    names = [
        name
        for name in facility.upstream_first
        if name in analyses or (not analyses and standing_version(name).enabled)
    ]
    if not names:
        raise PermanentError("Every analysis is switched off; name the one to run.")
    if (changes or sites) and len(names) > 1:
        raise PermanentError("Other settings can be given to one analysis at a time; name it.")
    settings = _one_off_version(facility, names[0], changes or {}, sites, by) if changes or sites else None

    runs: list[Run] = []
    for number in shots:
        with locked_shot(facility, number) as shot:
            for name in names:
                runs += _with_upstream(facility, shot, name, settings)
    if shots:
        Audit.objects.create(who=by, action="run", subject=f"{', '.join(names)} on {_listed(shots)}")
    return runs


def _with_upstream(
    facility: Facility, shot: Shot, analysis: str, settings: SettingsVersion | None
) -> list[Run]:
    runs = []
    for name in facility.analyses[analysis].needs.analyses:
        coming = shot.runs.filter(analysis=name, state__in=Run.OPEN)
        if not coming.exists() and not results(facility, shot.number, name).exists():
            runs += _with_upstream(facility, shot, name, None)
    return [*runs, add_run(facility, shot, analysis, Run.Origin.REQUEST, settings)]


def _one_off_version(
    facility: Facility, analysis: str, changes: Mapping[str, Any], sites: Sequence[str] | None, by: str
) -> SettingsVersion:
    standing = standing_version(analysis)
    values = checked_settings(facility, analysis, {**standing.values, **changes}).model_dump(mode="json")
    return add_version(
        analysis,
        values,
        checked_sites(facility, analysis, sites) if sites else standing.sites,
        by,
        standing=False,
    )


def _listed(shots: Sequence[int]) -> str:
    return f"shot {shots[0]}" if len(shots) == 1 else f"{len(shots)} shots from {min(shots)} to {max(shots)}"


def cancel(run: Run, by: str) -> bool:
    """Whether it could be cancelled: a run that has ended, or is writing its result, cannot."""
    if cancelled := cancel_run(run.id, f"Cancelled by {by}."):
        Audit.objects.create(who=by, action="cancel", subject=str(run))
    return cancelled


def retry(run: Run, by: str) -> None:
    """Resume a failed or cancelled run. What it had fetched or collected is not got again."""
    with locked_run(run.id) as run:
        if run.state not in (Run.State.FAILED, Run.State.CANCELLED):
            raise PermanentError(f"{run} is {run.state}; only a failed or cancelled run can be retried.")
        if run.arming != run.shot.arming and run.origin != Run.Origin.REQUEST:
            raise PermanentError(f"{run} belongs to an arming that was aborted; ask for a new run.")
        collected = run.publisher or run.attempts.filter(step=Attempt.Step.COLLECTED).last()
        if collected:
            collected.state, collected.reason, collected.ended_at = Attempt.State.ACTIVE, "", None
            collected.dag_runs, collected.triggered_at = collected.dag_runs + 1, None
            collected.save()
        run.state = Run.State.RUNNING if collected else Run.State.PENDING
        run.first_attempt = collected.number if collected else run.attempts.count() + 1
        run.reason, run.retried_at, run.ended_at, run.shares = "", timezone.now(), None, {}
        run.save()
        Audit.objects.create(who=by, action="retry", subject=str(run))
        wake()


def pause(facility: Facility, analyses: Sequence[str], by: str, paused: bool = True) -> list[str]:
    """Hold or release runs that have not fetched yet, by default of every analysis. Gives those paused."""
    for name in analyses:
        facility.analysis(name)
    for name in analyses or facility.analyses:
        if paused:
            Pause.objects.get_or_create(analysis=name, defaults={"by": by})
        else:
            Pause.objects.filter(analysis=name).delete()
        Audit.objects.create(who=by, action="pause" if paused else "resume", subject=name)
    wake()
    return sorted(Pause.objects.values_list("analysis", flat=True))


def pin(shot: int, by: str, pinned: bool = True) -> None:
    """A pinned shot's runs go before all others."""
    if not Shot.objects.filter(number=shot).update(pinned=pinned):
        raise PermanentError(f"The ledger has no shot {shot}.")
    Audit.objects.create(who=by, action="pin" if pinned else "unpin", subject=f"shot {shot}")
    wake()
