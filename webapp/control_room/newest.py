"""The newest equilibrium. MDSplus is read in the background, so that a slow server holds up no screen."""

import time
from dataclasses import dataclass
from threading import Thread

from connectors.errors import IntershotError
from intershot.facility.model import Facility
from intershot.ledger.models import Run
from webapp.runs.plots import Plots, plots
from webapp.runs.results import read_result

MAIN_TRACES = 4
_RETRY_S = 10


@dataclass(frozen=True)
class Equilibrium:
    run: Run | None = None
    plots: Plots | None = None
    fault: str = ""


class Newest:
    def __init__(self, facility: Facility) -> None:
        self._facility = facility
        names = facility.upstream_first
        with_maps = [name for name in names if facility.analyses[name].bound_code.display().flux_map]
        self._analyses = with_maps or names[:1]
        self._shown = Equilibrium()
        self._is_reading = False
        self._retry_at_s = 0.0

    def look(self) -> Equilibrium:
        """The last that was read, until a newer one has been."""
        run, shown = self._newest_run(), self._shown
        is_due = run != shown.run or (shown.fault and time.monotonic() > self._retry_at_s)
        if run and is_due and not self._is_reading:
            self._is_reading = True
            Thread(target=self._read, args=[run], daemon=True).start()
        return shown if shown.run else Equilibrium(run)

    def _newest_run(self) -> Run | None:
        """The newest live run's shot decides, and that shot's latest result is shown."""
        done = Run.objects.filter(state__in=Run.WITH_RESULT)
        found = [done.filter(analysis=name, live=True).order_by("id").last() for name in self._analyses]
        if live := max(filter(None, found), key=lambda run: run.shot_id, default=None):
            return done.filter(shot=live.shot_id, analysis=live.analysis).order_by("number").last()
        return done.filter(analysis=self._analyses[0]).order_by("id").last()

    def _read(self, run: Run) -> None:
        try:
            drawn = plots([read_result(self._facility, run)])
            self._shown = Equilibrium(run, drawn.model_copy(update={"traces": drawn.traces[:MAIN_TRACES]}))
        except IntershotError as fault:
            self._retry_at_s = time.monotonic() + _RETRY_S
            self._shown = Equilibrium(run, fault=str(fault))
        finally:
            self._is_reading = False
