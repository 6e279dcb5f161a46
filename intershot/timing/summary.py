"""The report on a campaign: what was on time, and where the seconds went."""

from datetime import date

import numpy as np
import pandas as pd
from pydantic import BaseModel

from intershot.timing import intervals
from intershot.timing.comparison import Comparison, compare
from intershot.timing.drift import Day, days, drift
from intershot.timing.intervals import Estimate
from intershot.timing.misses import causes
from intershot.timing.records import Records
from intershot.timing.selection import PARTS, Groups


class Spread(BaseModel):
    p50_s: float
    p95_s: float
    worst_s: float


class Miss(BaseModel):
    shot: int
    run: int
    site: str
    state: str
    latency_s: float | None
    pulses_behind: int | None
    cause: str
    excess_s: float | None
    """How much longer than in runs on time that stage took."""


class AnalysisTiming(BaseModel):
    runs: int
    without_result: int
    on_time_share: float
    """Of all runs, those whose latency was within the cycle."""
    on_time: Estimate | None
    """The same, with its confidence interval."""
    before_next_shot_share: float | None
    """Of runs with a pulse time, those whose result came before any later pulse really fired."""
    turnaround_p50_s: float | None
    overhead_p50_s: float | None
    latency_p50_s: float | None
    pulses_behind_p50: float | None
    pulses_behind: dict[int, int]
    """How many results were so many pulses behind."""
    stages: dict[str, Spread]
    """Each stage's time on the critical path, then `overhead`, `turnaround` and `latency`, over results."""
    miss_causes: dict[str, int]
    misses: list[Miss]
    days: list[Day]
    drift_s_a_day: dict[str, Estimate]


class NodeHours(BaseModel):
    pilots: int
    held: float
    used: float


class Report(BaseModel):
    cycle_s: float
    kind: str
    simulated_runs: int
    first_day: date | None
    last_day: date | None
    kept_apart: dict[str, int]
    """By kind, the runs that match the selection but do not count."""
    analyses: dict[str, AnalysisTiming]
    circuits: list[Comparison]
    """Circuit against best effort, on each path that has had a circuit."""
    node_hours: dict[str, NodeHours]


def summarise(records: Records) -> Report:
    """The report on records that have been selected."""
    runs, day = records.runs, records.runs["day"].dropna()
    with_circuit = set(runs.loc[runs["circuit"] != "", "site"].unique())
    circuits = compare(records, Groups(by="circuit")) if with_circuit else []
    return Report(
        cycle_s=records.cycle_s,
        kind=records.kind,
        simulated_runs=int(runs["simulated"].sum()),
        first_day=day.min() if len(day) else None,
        last_day=day.max() if len(day) else None,
        kept_apart=dict(records.apart),
        analyses={str(name): _timing(group) for name, group in runs.groupby("analysis")},
        circuits=[comparison for comparison in circuits if comparison.site in with_circuit],
        node_hours={
            str(site): NodeHours(pilots=len(group), held=group["held_h"].sum(), used=group["used_h"].sum())
            for site, group in records.leases.groupby("site")
        },
    )


def quantile(values: pd.Series, share: float) -> float | None:
    """Linear between ranks, over the values that there are."""
    return None if np.isnan(value := values.quantile(share)) else round(float(value), 6)


def _timing(runs: pd.DataFrame) -> AnalysisTiming:
    runs = runs.assign(
        behind=runs["pulses_behind"].astype(float).fillna(runs["cycles_behind"]).where(runs["has_result"])
    )
    results, timed, missed = runs[runs["has_result"]], runs[runs["pulse_at"].notna()], causes(runs)
    listed = missed.assign(pulses_behind=missed["behind"])[list(Miss.model_fields)]
    return AnalysisTiming(
        runs=len(runs),
        without_result=len(runs) - len(results),
        on_time_share=runs["on_time"].mean(),
        on_time=intervals.share(int(runs["on_time"].sum()), len(runs)),
        before_next_shot_share=(timed["behind"] == 0).mean() if len(timed) else None,
        turnaround_p50_s=quantile(results["turnaround_s"], 0.5),
        overhead_p50_s=quantile(results["overhead_s"], 0.5),
        latency_p50_s=quantile(results["latency_s"], 0.5),
        pulses_behind_p50=quantile(results["behind"], 0.5),
        pulses_behind=results["behind"].astype(int).value_counts().sort_index().to_dict(),
        stages={
            name: _spread(seconds)
            for name in (*PARTS, "overhead", "turnaround", "latency")
            if (seconds := results[f"{name}_s"]).any()
        },
        miss_causes=missed["cause"].value_counts().to_dict(),
        misses=[
            Miss.model_validate(row)
            for row in listed.astype(object).where(listed.notna(), None).to_dict("records")
        ],
        days=days(runs),
        drift_s_a_day=drift(results),
    )


def _spread(seconds: pd.Series) -> Spread:
    p50_s, p95_s, worst_s = seconds.quantile([0.5, 0.95, 1]).round(6)
    return Spread(p50_s=p50_s, p95_s=p95_s, worst_s=worst_s)
