"""A made-up campaign's timings, so that the timing pages have something to show. Nothing was computed.

It has what an analyst looks for: a circuit that helps on the first site's path and not on the second's,
queues with a long tail, failover, failures, a faster second version of the settings, and a drifting fetch.
"""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from intershot.timing.records import RUN_COLUMNS, STAGE_COLUMNS, TIME

NAME = "simulated-campaign"
SHOTS_A_DAY = 25
_TYPICAL = {  # Each stage's median in cycles, and the standard deviation of its logarithm.
    "fetch": (0.010, 0.2),
    "prepare": (0.004, 0.1),
    "ship": (0.020, 0.15),
    "queue": (0.015, 1.3),
    "compute": (0.450, 0.2),
    "collect": (0.045, 0.15),
    "write_back": (0.008, 0.2),
    "orchestration": (0.001, 0.3),
}
_LIGHTER = 0.2
"""How much less an analysis computes than the one after it."""


def campaign_rows(
    shots: range, analyses: Sequence[str], sites: Sequence[str], cycle_s: float, last_day: date, seed: int = 0
) -> pd.DataFrame:
    """As an export has them. Each analysis waits for the one before it."""
    random = np.random.default_rng(seed)
    count = len(shots)
    day = np.arange(count) // SHOTS_A_DAY
    gaps_s = pd.Series(cycle_s * random.uniform(0.9, 1.4, count)).groupby(day).cumsum().to_numpy()
    pulse_s = (day - day[-1]) * 86400 + 8 * 3600 + gaps_s
    midnight = pd.Timestamp(last_day, tz="UTC")

    def at(seconds: NDArray[Any]) -> Any:
        return (midnight + pd.to_timedelta(seconds.round(3), "s")).astype(TIME)

    no_plasma = random.random(count) < 0.04
    ready_s = pulse_s + cycle_s * random.uniform(0.04, 0.07, count)
    rows = []
    for depth, analysis in enumerate(analyses):
        site = (random.random(count) < 0.35) * (len(sites) - 1)
        circuit = random.choice(["up", "late", "refused"], count, p=[0.6, 0.1, 0.3])
        version = 1 + (day > day[-1] / 2)
        factors = {
            "fetch": 1 + day / (day[-1] + 1),
            "compute": _LIGHTER ** (len(analyses) - 1 - depth) * (1 + 0.2 * site) * (1.2 - 0.2 * version),
        } | dict.fromkeys(("ship", "collect"), np.where((site == 0) & (circuit != "up"), 2.2, 1))
        failed = (random.random(count) < 0.02) & ~no_plasma
        moved = (site > 0) & (random.random(count) < 0.08) & ~no_plasma
        lost_s = moved * cycle_s * random.uniform(0.1, 0.4, count)
        run = pd.DataFrame(
            {
                "shot": shots, "analysis": analysis, "run": 1, "simulated": True, "campaign": NAME,
                "kind": np.where(no_plasma, "skipped", "live"),
                "state": np.select([no_plasma, failed], ["skipped", "failed"], "succeeded"),
                "stopped_in": np.select([no_plasma, failed], ["prepare", "compute"], ""),
                "outcome": np.select([no_plasma, failed], ["cancelled", "failed"], "published"),
                "settings_version": version, "pulse_at": at(pulse_s), "ready_at": at(ready_s),
                "attempt": 1 + moved, "site": np.asarray(sites)[site], "circuit": circuit,
            }
        )  # fmt: skip
        lost = run.assign(
            attempt=1, site=sites[0], outcome="lost", stage="queue", seconds=lost_s, start=at(ready_s)
        )
        parts, reached_s, going = [lost[moved]], ready_s + lost_s, np.ones(count, bool)
        for stage, (cycles, spread) in _TYPICAL.items():
            seconds = going * cycle_s * cycles * factors.get(stage, 1) * random.lognormal(0, spread, count)
            parts.append(run.assign(stage=stage, seconds=seconds, start=at(reached_s))[going])
            reached_s, going = reached_s + seconds, going & (run["stopped_in"] != stage).to_numpy()
        behind = pd.Series(np.searchsorted(pulse_s, reached_s) - np.arange(count) - 1).where(going)
        rows.append(pd.concat(parts).assign(pulses_behind=behind))
        ready_s = reached_s
    table = pd.concat(rows, ignore_index=True).round({"seconds": 3})
    columns = {name: dtype for name, dtype in (RUN_COLUMNS | STAGE_COLUMNS).items() if name != "moved"}
    return table.assign(span_s=table["seconds"])[list(columns)].astype(columns)
