"""Fires shots at the whole product, as `intershot up` runs it."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from benchmarks.overhead.stand import Stand
from connectors.mdsplus.results import is_complete
from intershot.local.system import System
from intershot.simulator.control import PULSE, Data

_ARMED_S = 5
"""From the tasks' start to the data. A real machine gives minutes."""
_PATIENCE_S = 600


@dataclass(frozen=True)
class Timing:
    turnaround_s: float
    stages: dict[str, float]


class Product:
    def __init__(self, stand: Stand, system: System) -> None:
        self._stand, self._system = stand, system
        self.peak_mb = 0.0

    def fire(self, shot: int, data: Data, *, weighing: bool = False) -> dict[str, Timing]:
        """By analysis, from the sending of the event. Weighing memory takes time, and spoils the timings."""
        from intershot.ledger.models import Attempt, Lease, Run

        control, facility = self._stand.control, self._stand.facility
        runs, attempts = Run.objects.filter(shot=shot), Attempt.objects.filter(run__shot=shot)
        control.arm(shot)
        started = attempts.filter(tokens__has_keys=["stage_in", "follow"])
        self._until(lambda: started.count() == len(facility.analyses))
        self._until(Lease.objects.filter(state=Lease.State.RUNNING).exists)
        phases = {PULSE: {}, **data}
        # The listener also polls for data. So the data is stored first, and marked as ready with its event.
        for nodes in data.values():
            self._stand.mdsplus.write(facility.mdsplus.tree, shot, nodes)
        time.sleep(_ARMED_S)
        sent_at = {}
        for phase in phases:
            time.sleep(phase != PULSE and len(sent_at) == 1)
            control.store(shot, phase, {})
            sent_at[phase] = time.time()
            control.send(shot, phase)
        self._until(lambda: not runs.filter(state__in=Run.OPEN).exists(), weighing)
        self._until(lambda: not attempts.filter(cleaned=False).exists())

        timings = {}
        for run in runs:
            if not (run.state in Run.WITH_RESULT and is_complete(self._stand.mdsplus, run.tree, run.pulse)):
                raise SystemExit(f"{run} has no result: {run.reason}")
            needs = facility.analyses[run.analysis].needs
            heard_s = 0 if needs.analyses else max(0, run.ready_at.timestamp() - sent_at[needs.all_of[0]])
            timings[run.analysis] = Timing(heard_s + run.turnaround_s, {"event": heard_s, **run.shares})
        return timings

    def memory_mb(self) -> float:
        """Of all the product's processes, with shared pages counted once."""
        total = 0
        for service in self._system.services:
            for process in service.family():
                with suppress(psutil.Error):
                    total += process.memory_full_info().pss
        return total / 1e6

    def _until(self, done: Callable[[], bool], weighing: bool = False) -> None:
        give_up_at = time.monotonic() + _PATIENCE_S
        while not done():
            if time.monotonic() > give_up_at:
                raise SystemExit(f"The product stood still for {_PATIENCE_S} s.")
            if weighing:
                self.peak_mb = max(self.peak_mb, self.memory_mb())
            time.sleep(0.05 if weighing else 0.5)
