"""Whether a run's inputs have come, may still come, or never will."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from intershot.facility.analysis import Needs
from intershot.facility.model import Facility
from intershot.ledger.models import Run, Shot
from intershot.ledger.phases import announced
from intershot.ledger.runs import results


@dataclass(frozen=True)
class Ready:
    at: datetime
    upstream: dict[str, int]
    """The id of the run to read, by analysis."""
    without: list[str]
    """Optional inputs that did not come."""


@dataclass(frozen=True)
class Waiting:
    on: list[str]


@dataclass(frozen=True)
class Hopeless:
    state: Run.State
    reason: str
    without: list[str]


def readiness(facility: Facility, run: Run) -> Ready | Waiting | Hopeless:
    needs = facility.analyses[run.analysis].needs
    shot = Shot.objects.get(number=run.shot_id)
    # Whoever asks for a run says that the shot's data is there; fetching finds out if it is not.
    came = (
        dict.fromkeys(facility.phases, run.created_at)
        if run.origin == Run.Origin.REQUEST
        else announced(shot)
    )
    upstream = {name: _upstream_run(facility, run, name) for name in facility.upstream_of(run.analysis)}
    read = {name: other for name, other in upstream.items() if other and other.state in Run.WITH_RESULT}
    came |= {name: other.ended_at for name, other in read.items() if other.ended_at}
    over = {
        name
        for name, other in upstream.items()
        if name not in read and not (other and other.state in Run.OPEN)
    }

    for name in needs.analyses:
        if name in over:
            return _without_upstream(name, upstream[name])
    phases = [phase for phase in needs.all_of if phase not in came]
    if not any(phase in came for phase in needs.any_of):
        phases += needs.any_of
    if phases:
        return _without_phases(facility, needs, run, shot, phases)
    if analyses := [name for name in needs.analyses if name not in came]:
        return Waiting(analyses)

    times = [run.created_at, *(came[name] for name in (*needs.all_of, *needs.analyses))]
    if needs.any_of:
        times.append(min(came[phase] for phase in needs.any_of if phase in came))
    absent = [name for name in needs.optional if name not in came]
    if set(absent) - over and timezone.now() < max(times) + timedelta(seconds=needs.optional_wait_s):
        return Waiting(absent)
    times += [came[name] for name in needs.optional if name in came]
    return Ready(max(times), {name: other.id for name, other in read.items()}, absent)


def _upstream_run(facility: Facility, run: Run, analysis: str) -> Run | None:
    """The run to read or to wait for. A live run takes any result; a requested one awaits a fresher one."""
    runs = Run.objects.filter(shot=run.shot_id, analysis=analysis, shadow=run.shadow).order_by("number")
    # Read before the results, so that a run which ends in between is not taken for one without a result.
    coming = runs.filter(state__in=Run.OPEN).last()
    done = results(facility, run.shot_id, analysis)
    if run.origin == Run.Origin.REQUEST:
        return coming or done.last() or runs.last()
    return done.filter(arming=run.arming).last() or coming or runs.filter(arming=run.arming).last()


def _without_upstream(name: str, other: Run | None) -> Hopeless:
    if other is None:
        return Hopeless(Run.State.SKIPPED, f"It needs {name}, which has no run on this shot.", [name])
    outcome = "failed" if other.state == Run.State.FAILED else f"was {other.state}"
    state = Run.State.SKIPPED if other.state in Run.WITH_RESULT else Run.State(other.state)
    return Hopeless(state, f"It needs {name}, which {outcome}: {other.reason}", [name])


def _without_phases(
    facility: Facility, needs: Needs, run: Run, shot: Shot, phases: list[str]
) -> Waiting | Hopeless:
    waited_s = (timezone.now() - max(run.created_at, shot.pulse_at or run.created_at)).total_seconds()
    if waited_s <= needs.wait_s:
        return Waiting(phases)
    if shot.pulse_at:
        reason = f"{', '.join(phases)} did not come within {needs.wait_s:g} s of the pulse."
        return Hopeless(Run.State.FAILED, reason, phases)
    # A machine can hold at the arming phase for a long time, so that wait ends when it has moved on.
    if waited_s > facility.events.late_s or Shot.objects.filter(armed_at__gt=shot.armed_at).exists():
        return Hopeless(Run.State.SKIPPED, "The shot was armed but never fired.", phases)
    return Waiting(phases)
