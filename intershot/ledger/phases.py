"""Records a shot's phases, and opens and cancels the runs that follow from them."""

import logging
from datetime import datetime

from intershot.facility.model import Facility
from intershot.ledger.models import Run, Shot
from intershot.ledger.runs import add_run, cancel_run, locked_shot
from intershot.ledger.sync import wake
from intershot.ledger.versions import standing_version

log = logging.getLogger(__name__)


def announced(shot: Shot) -> dict[str, datetime]:
    """When each phase of the shot's latest arming happened."""
    return dict(shot.announcements.filter(arming=shot.arming).values_list("phase", "at"))


def announce(facility: Facility, number: int, phase: str, at: datetime, source: str) -> bool:
    """Whether this was news."""
    kind = facility.phases[phase].kind
    with locked_shot(facility, number) as shot:
        known = phase in announced(shot)
        if kind != "abort" and shot.aborted_at and (kind == "arm" or not known):
            _arm(facility, shot, at)
        elif known:
            return False
        elif shot.arming == 0:
            _arm(facility, shot, at, with_runs=kind != "abort")

        shot.announcements.create(arming=shot.arming, phase=phase, at=at, source=source)
        if kind in ("pulse", "data"):
            # Data proves a pulse whose own event was lost, and dates it no later than itself.
            shot.pulse_at = min(at, shot.pulse_at or at)
        if kind == "abort":
            shot.aborted_at = at
            for run in shot.runs.filter(state__in=Run.OPEN):
                cancel_run(run.id, "The shot was aborted.")
        shot.save()
        wake()
    log.info("%s: %s (%s)", shot, phase, source)
    return True


def _arm(facility: Facility, shot: Shot, at: datetime, with_runs: bool = True) -> None:
    shot.arming += 1
    shot.armed_at, shot.pulse_at, shot.aborted_at = at, None, None
    for analysis in facility.upstream_first if with_runs else ():
        if standing_version(analysis).enabled:
            add_run(facility, shot, analysis, Run.Origin.SHOT)
