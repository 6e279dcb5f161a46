"""Gives waiting runs their attempts, by priority. Failover and racing are further attempts."""

import logging
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from intershot.dispatcher.capacity import Capacity
from intershot.dispatcher.review import give_up
from intershot.facility.model import Facility
from intershot.ledger.health import sick_sites
from intershot.ledger.models import Attempt, Pause, Run, Span
from intershot.ledger.readiness import Hopeless, readiness
from intershot.ledger.runs import locked_run
from intershot.ledger.sync import wake
from intershot.ledger.versions import sites_of, standing_version

log = logging.getLogger(__name__)
MAX_ATTEMPTS = 6
_HEAD = 30


def supersede(facility: Facility) -> None:
    """Under that policy, a run that still waits when a later shot's run is made becomes a backfill."""
    names = [name for name, analysis in facility.analyses.items() if analysis.backlog == "supersede"]
    newer = Run.objects.filter(analysis=OuterRef("analysis"), origin=Run.Origin.SHOT, id__gt=OuterRef("id"))
    waiting = Run.objects.filter(state=Run.State.PENDING, live=True, analysis__in=names)
    waiting.filter(Exists(newer.filter(shot__gt=OuterRef("shot")))).update(live=False)


class Admission:
    """One pass over the waiting runs."""

    def __init__(self, facility: Facility) -> None:
        self._facility = facility
        self._sick = sick_sites()
        self._paused = set(Pause.objects.values_list("analysis", flat=True))
        self._standing = {name: standing_version(name) for name in facility.analyses}
        self._capacity = Capacity(
            facility, Attempt.objects.filter(state=Attempt.State.ACTIVE).select_related("run")
        )

    def admit(self) -> None:
        waiting = Run.objects.filter(state=Run.State.PENDING, analysis__in=list(self._facility.analyses))
        # A backfill can be thousands of runs long, and only the head of each analysis's can be next.
        in_turn = Q(shot__pinned=True) | ~Q(origin=Run.Origin.REQUEST)
        for name in self._facility.analyses:
            in_turn |= Q(id__in=waiting.filter(analysis=name).order_by("id")[:_HEAD])
        runs = waiting.filter(in_turn).select_related("shot", "settings").prefetch_related("attempts")
        unstarted = set(waiting.values_list("shot", "analysis"))
        for run in sorted(runs, key=self._priority):
            upstream = {(run.shot_id, name) for name in self._facility.analyses[run.analysis].needs.analyses}
            if not upstream & unstarted and self._admit(run):
                unstarted.discard((run.shot_id, run.analysis))

    def _priority(self, run: Run) -> tuple[bool, bool, int, int, int]:
        """Pinned, then live, then upstream, then by the backlog policy. Requests keep their own order."""
        in_order = self._facility.analyses[run.analysis].backlog == "in_order"
        depth = self._facility.upstream_first.index(run.analysis)
        if run.origin == Run.Origin.REQUEST:
            return (not run.shot.pinned, True, len(self._facility.analyses), run.id, 0)
        return (not run.shot.pinned, not run.live, depth, run.shot_id if in_order else -run.shot_id, run.id)

    def _admit(self, run: Run) -> bool:
        analysis = self._facility.analyses[run.analysis]
        earlier = [attempt for attempt in run.attempts.all() if attempt.number >= run.first_attempt]
        if len(earlier) >= MAX_ATTEMPTS:
            reason = f"{len(earlier)} attempts were lost. The last: {earlier[-1].reason}"
            give_up(run, Hopeless(Run.State.FAILED, reason, []))
            return False
        if run.analysis in self._paused:
            return self._hold(run, "The analysis is paused.")
        sites = sites_of(self._facility, run.settings or self._standing[run.analysis])
        healthy = [site for site in sites if site not in self._sick]
        if not healthy:
            return self._wait_for_a_site(run, sites)
        healthy.sort(key=lambda site: sum(attempt.site == site for attempt in earlier))
        free = [site for site in healthy if self._capacity.has_room(run, site)]
        if not free:
            return self._hold(run, "Other runs are ahead of it.")
        if not run.ready_at and isinstance(verdict := readiness(self._facility, run), Hopeless):
            give_up(run, verdict)
            return False
        self._start(run, free[: 2 if analysis.race and run.live else 1])
        return True

    def _wait_for_a_site(self, run: Run, sites: list[str]) -> bool:
        faults = " ".join(
            f"{site}: {self._sick[site].cause.rstrip('.')}. {self._sick[site].remedy}".strip()
            for site in sites
        )
        since = max(run.retried_at or run.created_at, *(self._sick[site].since for site in sites))
        if timezone.now() - since > timedelta(seconds=self._facility.analyses[run.analysis].give_up_s):
            give_up(run, Hopeless(Run.State.FAILED, f"No site could be used. {faults}", []))
            return False
        return self._hold(run, f"It waits for a site. {faults}")

    @staticmethod
    def _hold(run: Run, reason: str) -> bool:
        if run.reason != reason:
            Run.objects.filter(id=run.id, state=Run.State.PENDING).update(reason=reason)
            wake()
        return False

    def _start(self, waiting: Run, sites: list[str]) -> None:
        with locked_run(waiting.id) as run:
            if run.state == Run.State.PENDING:
                self._capacity.active += start_attempts(run, sites)


def start_attempts(run: Run, sites: list[str]) -> list[Attempt]:
    """Call it inside `locked_run`."""
    earlier = list(run.attempts.all())
    since = (earlier and earlier[-1].ended_at) or run.created_at
    attempts = []
    for number, site in enumerate(sites, len(earlier) + 1):
        attempts.append(attempt := run.attempts.create(number=number, site=site))
        Span.objects.create(attempt=attempt, stage="wait", start=since, end=attempt.admitted_at)
        log.info("%s: attempt %d on %s", run, number, site)
    run.state, run.reason = Run.State.RUNNING, ""
    run.save(update_fields=["state", "reason"])
    wake()
    return attempts
