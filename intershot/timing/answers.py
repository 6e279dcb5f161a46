"""The shapes of the answers, which are also their JSON. This module needs no pandas."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, ConfigDict

Verdict = Literal["lower", "higher", "same", "too little data"]
ON_TIME = "on_time_share"


class Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Estimate(Answer):
    """A value and its 95% confidence interval, which too few runs leave empty."""

    value: float
    low: float | None = None
    high: float | None = None


class Contrast(Answer):
    a: Estimate | None
    b: Estimate | None
    difference: Estimate | None
    """The second less the first."""
    verdict: Verdict
    """On the second. `same` says that the whole interval is within a tenth."""


class Comparison(Answer):
    analysis: str
    site: str | None
    """Circuits are compared on each path alone."""
    a: str
    b: str
    runs_a: int
    runs_b: int
    left_out: int
    """Runs that changed site, whose time belongs to no one site."""
    measures: dict[str, Contrast]
    """The share on time, and medians in seconds. `transfer` is `ship` and `collect`."""
    verdict: Verdict
    """That of `transfer` for circuits, else that of `turnaround`."""
    finding: str


class Day(Answer):
    day: date
    runs: int
    on_time_share: float
    turnaround_p50_s: float | None
    turnaround_p95_s: float | None
    overhead_p50_s: float | None


class Spread(Answer):
    p50_s: float
    p95_s: float
    worst_s: float


class Miss(Answer):
    shot: int
    run: int
    site: str
    state: str
    latency_s: float | None
    pulses_behind: int | None
    cause: str
    excess_s: float | None
    """How much longer than in runs on time that stage took."""


class AnalysisTiming(Answer):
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


class NodeHours(Answer):
    pilots: int
    held: float
    used: float


class Report(Answer):
    cycle_s: float
    kind: str
    simulated_runs: int
    labelled: dict[str, int]
    """By name, the runs that came from a file with a campaign's label."""
    first_day: date | None
    last_day: date | None
    kept_apart: dict[str, int]
    """By kind, the runs that match the selection but do not count."""
    analyses: dict[str, AnalysisTiming]
    circuits: list[Comparison]
    """Circuit against best effort, on each path that has had a circuit."""
    node_hours: dict[str, NodeHours]


class Outcome(Answer):
    runs: int
    on_time_share: float
    turnaround_p50_s: float | None
    overhead_p50_s: float | None
    latency_p95_s: float | None
    pulses_behind_p50: float | None
    """If a pulse fired every cycle."""


class WhatIf(Answer):
    cycle_s: float
    analyses: dict[str, Outcome]
    """As they would have been. A run that failed fails still."""
    as_recorded: dict[str, Outcome]
