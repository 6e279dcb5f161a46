"""A whole drill: a round for each fault in turn, in an order that the seed decides, and then the audit."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from random import Random
from statistics import median
from typing import Any

import numpy as np
import psutil
from django.db import connection

from connectors.errors import PermanentError
from connectors.mdsplus.trees import create_pulse
from connectors.signals import Signal
from intershot.ledger.models import Attempt
from intershot.local.process import bury_orphans
from intershot.simulator.drill.audit import FOREIGN_NODE, FOREIGN_VALUE, Audit
from intershot.simulator.drill.kills import KILLS
from intershot.simulator.drill.machine_faults import BURST, MACHINE_FAULTS, shots_faster_than_results
from intershot.simulator.drill.rig import Rig
from intershot.simulator.drill.site_faults import FULL_DISKS, SITE_FAULTS
from intershot.simulator.drill.trial import MissedError, Trial, waited_for
from intershot.simulator.tokamak.machine import Tokamak

log = logging.getLogger(__name__)
FAULTS = KILLS | MACHINE_FAULTS | SITE_FAULTS
BREACHES = ("lost", "duplicated", "corrupted", "leaked")
_TIDY_S = 60


def drill(rig: Rig, shots: int, kinds: Sequence[str]) -> dict[str, Any]:
    if unknown := [kind for kind in kinds if kind not in FAULTS]:
        raise PermanentError(f"There is no fault {unknown[0]!r}. There are: {', '.join(FAULTS)}.")
    rig.wait_until_up(starts=1)
    random, numbers = Random(rig.seed), Tokamak().shot_numbers()
    impossible = _impossible(rig)
    schedule = _schedule(random, [kind for kind in kinds or FAULTS if kind not in impossible])
    foreign = {Tokamak.first_shot + offset for offset in range(1, shots, 7)}
    for pulse in foreign:
        create_pulse(rig.mdsplus, "EFIT01", pulse)
        rig.mdsplus.write("EFIT01", pulse, {FOREIGN_NODE: Signal(np.asarray(FOREIGN_VALUE))})

    fired: dict[int, bool] = {}
    recoveries: dict[str, list[float]] = defaultdict(list)
    footprints = []
    while len(fired) < shots:
        kind, trial = next(schedule), Trial(rig, random, numbers)
        try:
            if FAULTS[kind] is shots_faster_than_results and shots - len(fired) < BURST:
                trial.fire()
                raise MissedError
            with trial:
                FAULTS[kind](trial)
        except MissedError:
            log.info("shot %d: %s missed its moment (%.1f s)", max(trial.shots), kind, trial.recovery_s())
        else:
            recoveries[kind].append(trial.recovery_s())
            log.info("shot %d: %s, recovered in %.1f s", max(trial.shots), kind, recoveries[kind][-1])
        fired |= trial.shots
        bury_orphans()
        footprints.append(_footprint(rig))

    waited_for(lambda: not Attempt.objects.filter(cleaned=False).exists(), _TIDY_S)
    audit = Audit(rig, fired, foreign)
    audit.while_running()
    processes = _processes(rig)
    rig.intershot.stop()
    audit.after_stopping(processes)
    found = asdict(audit.verdict)
    return {
        "seed": rig.seed,
        "shots": len(fired),
        "faults": sum(map(len, recoveries.values())),
        "succeeded": found["succeeded"],
        **{breach: len(found[breach]) for breach in BREACHES},
        "recovery_s": {
            kind: {"count": len(times), "median": round(median(times), 1), "worst": round(max(times), 1)}
            for kind, times in sorted(recoveries.items())
        },
        "not_possible_here": impossible,
        "footprint": {"first": footprints[0], "last": footprints[-1]},
        "findings": [f"{breach}: {sentence}" for breach in BREACHES for sentence in found[breach]],
    }


def _impossible(rig: Rig) -> dict[str, str]:
    lacking = (
        {}
        if rig.has_own_disks
        else {fault.__name__: "it needs root, to mount a disk" for fault in FULL_DISKS}
    )
    return lacking | ({} if rig.world.slurm else {"kill_pilot": "it needs Slurm"})


def _schedule(random: Random, kinds: list[str]) -> Iterator[str]:
    if not kinds:
        raise PermanentError("None of those faults can be injected on this machine.")
    while True:
        yield from random.sample(kinds, len(kinds))


def _processes(rig: Rig) -> list[psutil.Process]:
    return psutil.Process(rig.intershot.process.pid).children(recursive=True)


def _footprint(rig: Rig) -> dict[str, int]:
    """What Intershot holds between shots, which must not grow over a day."""
    processes, memory = _processes(rig), 0
    for process in processes:
        with suppress(psutil.Error):
            memory += process.memory_full_info().pss
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'")
        [connections] = cursor.fetchone()
    return {"processes": len(processes), "memory_mb": memory // 10**6, "database_connections": connections}
