"""The same runs judged again, with another cycle or with stages that take another time."""

import pandas as pd

from intershot.timing.answers import Outcome, WhatIf
from intershot.timing.records import SHARE_COLUMNS, Records, judged
from intershot.timing.selection import OVERHEAD, Changes
from intershot.timing.summary import quantile

_OVERHEAD_COLUMNS = [column for column in SHARE_COLUMNS if column != "compute_s"]


def what_if(records: Records, changes: Changes) -> WhatIf:
    runs = records.runs.copy()
    # Overhead comes last, so that it is what was asked for whatever else was changed.
    for stage in sorted({*changes.scale, *changes.seconds}, key=lambda name: name == OVERHEAD):
        columns = _OVERHEAD_COLUMNS if stage == OVERHEAD else [f"{stage}_s"]
        runs[columns] *= changes.scale.get(stage, 0)
        runs[columns[-1]] += changes.seconds.get(stage, 0)
    cycle_s = changes.cycle_s or records.cycle_s
    return WhatIf(
        cycle_s=cycle_s, analyses=_outcomes(judged(runs, cycle_s)), as_recorded=_outcomes(records.runs)
    )


def _outcomes(runs: pd.DataFrame) -> dict[str, Outcome]:
    return {
        str(name): Outcome(
            runs=len(group),
            on_time_share=group["on_time"].mean(),
            turnaround_p50_s=quantile(group["turnaround_s"], 0.5),
            overhead_p50_s=quantile(group["overhead_s"], 0.5),
            latency_p95_s=quantile(group["latency_s"], 0.95),
            pulses_behind_p50=quantile(group["cycles_behind"], 0.5),
        )
        for name, group in runs.groupby("analysis")
    }
