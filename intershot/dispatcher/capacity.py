"""How many attempts may be under way: in Airflow, on each site and for each analysis."""

from collections.abc import Iterable

from intershot.dispatcher.airflow import slots_an_attempt
from intershot.facility.model import Facility
from intershot.ledger.models import Attempt, Run


class Capacity:
    def __init__(self, facility: Facility, active: Iterable[Attempt]) -> None:
        self._facility = facility
        self.active = list(active)

    def has_room(self, run: Run, site: str) -> bool:
        """Backfills stop short of each limit, to leave room for the next shot's runs."""
        facility = self._facility
        urgent = run.live or run.shot.pinned
        # Attempts that wait for this very run must not keep it out, or neither would ever end.
        others = [attempt for attempt in self.active if not self._waits_for(attempt.run, run)]
        same_analysis = {other.run_id for other in others if other.run.analysis == run.analysis} - {run.id}
        limits = (
            (len(others), facility.airflow.slots // slots_an_attempt(facility), len(facility.analyses)),
            (sum(other.site == site for other in others), facility.sites[site].max_runs, 1),
            (len(same_analysis), facility.analyses[run.analysis].max_runs, 1),
        )
        return all(used < (limit if urgent else max(limit - kept, 1)) for used, limit, kept in limits)

    def _waits_for(self, waiter: Run, run: Run) -> bool:
        return (
            waiter.shot_id == run.shot_id
            and not waiter.ready_at
            and self._needs(waiter.analysis, run.analysis)
        )

    def _needs(self, analysis: str, upstream: str) -> bool:
        return any(
            name == upstream or self._needs(name, upstream) for name in self._facility.upstream_of(analysis)
        )
