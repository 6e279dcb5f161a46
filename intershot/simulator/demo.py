"""Fires a simulated machine's shots at the whole product, and tells of each run as it ends."""

import logging
import time
from collections.abc import Callable
from itertools import islice

from django.db import connection

from intershot.ledger.actions import request_runs
from intershot.ledger.models import Attempt, Run, Shot
from intershot.ledger.summaries import RunSummary, summary, with_details
from intershot.ledger.sync import LEDGER_DOWN
from intershot.local.system import System
from intershot.mdsplus import Servers
from intershot.simulator.control import PULSE, ControlSystem
from intershot.simulator.machine import Machine

log = logging.getLogger(__name__)
_TICK_S = 0.2
_TIDY_S = 15


class Demo:
    def __init__(self, system: System, machine: Machine, tell: Callable[[RunSummary], None]) -> None:
        self._system, self._machine, self._tell = system, machine, tell
        self._facility = system.facility
        self._told = set(Run.objects.exclude(state__in=Run.OPEN).values_list("id", "ended_at"))
        self._fired: list[int] = []
        self.any_failed = False

    def fire_shots(self, count: int | None) -> None:
        """One a cycle, going on from the last shot that this home has seen."""
        cycle_s, tree = self._facility.cycle_s, self._facility.mdsplus.tree

        def pause(phase: str) -> None:
            pulse_in_s = armed_at + min(cycle_s / 5, 5) - time.monotonic()
            self.idle(pulse_in_s if phase == PULSE else min(cycle_s / 20, 2))

        with Servers(self._facility.mdsplus) as servers:
            control = ControlSystem(self._facility, servers[None])
            fresh = (shot for shot in self._machine.shot_numbers() if not servers[None].exists(tree, shot))
            armed_at = -cycle_s
            for shot in islice(fresh, count):
                self.idle(armed_at + cycle_s - time.monotonic())
                armed_at = time.monotonic()
                log.info("firing shot %d", shot)
                control.arm(shot)
                control.pulse(shot, self._machine.data(shot), pause)  # It is simulated while the DAGs start.
                self._fired.append(shot)
        if count != 0 and not self._fired:
            log.info("this home already has shot %d, so it is analysed again", self._machine.first_shot)
            request_runs(self._facility, [self._machine.first_shot], [], "demo")

    def finish(self) -> None:
        """Until every run has ended, and a little longer for their folders to be removed."""
        heard = Shot.objects.filter(
            number__in=self._fired, announcements__phase=self._facility.data_phases[-1]
        )
        while heard.count() < len(self._fired) or Run.objects.filter(state__in=Run.OPEN).exists():
            self.idle(_TICK_S)
        deadline = time.monotonic() + _TIDY_S
        self.idle(0)
        while Attempt.objects.filter(cleaned=False).exists() and time.monotonic() < deadline:
            self.idle(_TICK_S)

    def idle(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while True:
            self._system.tend()
            try:
                self._tell_of_ended_runs()
            except LEDGER_DOWN:
                connection.close()
            if (left_s := until - time.monotonic()) <= 0:
                return
            time.sleep(min(left_s, _TICK_S))

    def _tell_of_ended_runs(self) -> None:
        latest = Run.objects.exclude(ended_at=None).order_by("-ended_at").values_list("id", "ended_at")[:200]
        news = Run.objects.filter(id__in=[run_id for run_id, _ in set(latest) - self._told])
        for run in with_details(news).order_by("ended_at"):
            self.any_failed |= run.state == Run.State.FAILED
            self._tell(summary(run))
            self._told.add((run.id, run.ended_at))
