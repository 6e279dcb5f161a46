"""One round of a drill: a shot, or a few, and the means to strike it at a chosen moment."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from random import Random
from threading import Thread
from typing import Self

import psutil
from django.db import connection

from connectors.errors import TransientError
from intershot.ledger.health import CIRCUIT, alerts
from intershot.ledger.models import Attempt, Run
from intershot.ledger.sync import LEDGER_DOWN
from intershot.local.process import kill_at_once
from intershot.simulator.control import Data
from intershot.simulator.drill.rig import Rig
from intershot.simulator.tokamak.machine import Flaw, Tokamak

_GIVE_UP_S = 240
_AT_REST_S = 20


class MissedError(Exception):
    """The moment for the fault went by, so the round counts as a plain shot."""


def waited_for(look: Callable[[], object], timeout_s: float, every_s: float = 0.2) -> bool:
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        try:
            if look():
                return True
        except LEDGER_DOWN:
            connection.close()
        time.sleep(every_s)
    return False


class Trial:
    def __init__(self, rig: Rig, random: Random, shot_numbers: Iterator[int]) -> None:
        self.rig, self.random, self.control = rig, random, rig.control
        self._shot_numbers = shot_numbers
        self.shots: dict[int, bool] = {}
        """Each shot of the round, and whether its analyses can have results."""
        self.struck_at = time.monotonic()
        self._machine: Thread | None = None

    def new_shot(self, flaw: Flaw | None = None) -> tuple[int, Data]:
        shot = next(self._shot_numbers)
        self.shots[shot] = flaw != "no_plasma"
        return shot, Tokamak(self.rig.seed, {shot: flaw} if flaw else None).data(shot)

    def armed_shot(self, flaw: Flaw | None = None) -> tuple[int, Data]:
        """Arm a shot, and give its runs the time to reach their waits, as a real countdown does."""
        shot, data = self.new_shot(flaw)
        self.control.arm(shot)
        waiting = Run.objects.filter(shot=shot, reason__startswith="It waits for")
        waited_for(lambda: waiting.all().count() == len(self.rig.facility.analyses), 15)
        return shot, data

    def fire(self, flaw: Flaw | None = None) -> int:
        shot, data = self.armed_shot(flaw)
        self.control.pulse(shot, data)
        self.strikes()
        return shot

    def fire_until(self, stage: str | None = None, analysis: str | None = None) -> Attempt:
        """Fire a shot, and return as an attempt is in `stage`. What is not given is left to chance."""
        stage = stage or self.random.choice(("fetch", "ship", "compute", "compute", "write_back"))
        analysis = analysis or self.random.choice(list(self.rig.facility.analyses))
        shot, data = self.armed_shot()
        attempts = Attempt.objects.filter(run__shot=shot, run__analysis=analysis)
        found: list[Attempt] = []

        def reached() -> bool:
            found[:] = attempts.all()
            return any(each.stage == stage or each.state != Attempt.State.ACTIVE for each in found)

        self._machine = Thread(target=self._pulse_come_what_may, args=(shot, data))
        self._machine.start()
        waited_for(reached, 60, every_s=0.002)
        if not found or found[0].state != Attempt.State.ACTIVE:
            raise MissedError
        return found[0]

    def _pulse_come_what_may(self, shot: int, data: Data) -> None:
        """Data acquisition keeps what it could not store, and tries again."""
        for _ in range(_GIVE_UP_S):
            with suppress(TransientError):
                self.control.pulse(shot, data)
                return
            time.sleep(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._machine:
            self._machine.join()

    def strikes(self) -> None:
        """Recovery is timed from the last call: the blow, or the end of a fault that lasts."""
        self.struck_at = time.monotonic()

    def kill(self, *processes: psutil.Process | None) -> None:
        if not processes or None in processes:
            raise MissedError
        kill_at_once([*filter(None, processes)])
        self.strikes()

    def recovery_s(self) -> float:
        """Wait for the round's runs to end, and then for every alert to clear."""
        runs = Run.objects.filter(shot__in=list(self.shots))
        wanted = {(shot, name) for shot in self.shots for name in self.rig.facility.analyses}
        busy_at = time.monotonic()

        def is_over() -> bool:
            nonlocal busy_at
            states = list(runs.values_list("shot", "analysis", "state"))
            if not states or any(state in Run.OPEN for _, _, state in states):
                busy_at = time.monotonic()
                return False
            done = {(shot, name) for shot, name, state in states if state in (*Run.WITH_RESULT, "skipped")}
            return done == wanted or time.monotonic() > busy_at + _AT_REST_S

        waited_for(is_over, _GIVE_UP_S)
        recovery_s = time.monotonic() - self.struck_at
        # A refused circuit stays an alert until the next shot has booked one.
        waited_for(
            lambda: all(each.part.startswith(CIRCUIT) for each in alerts(self.rig.facility)), _GIVE_UP_S
        )
        return recovery_s
