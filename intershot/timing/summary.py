"""The report on a campaign: what was on time, and where the seconds went."""

import numpy as np
import pandas as pd

from intershot.timing import intervals
from intershot.timing.answers import AnalysisTiming, Miss, NodeHours, Report, Spread
from intershot.timing.comparison import compare
from intershot.timing.drift import days, drift
from intershot.timing.misses import causes
from intershot.timing.records import Records, with_nones
from intershot.timing.selection import PARTS, Groups


def summarise(records: Records) -> Report:
    """The report on records that have been selected."""
    runs, day = records.runs, records.runs["day"].dropna()
    with_circuit = set(runs.loc[runs["circuit"] != "", "site"].unique())
    circuits = compare(records, Groups(by="circuit")) if with_circuit else []
    return Report(
        cycle_s=records.cycle_s,
        kind=records.kind,
        simulated_runs=int(runs["simulated"].sum()),
        labelled=runs.loc[runs["campaign"] != "", "campaign"].value_counts().to_dict(),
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
        misses=[Miss.model_validate(row) for row in with_nones(listed).to_dict("records")],
        days=days(runs),
        drift_s_a_day=drift(results),
    )


def _spread(seconds: pd.Series) -> Spread:
    p50_s, p95_s, worst_s = seconds.quantile([0.5, 0.95, 1]).round(6)
    return Spread(p50_s=p50_s, p95_s=p95_s, worst_s=worst_s)
