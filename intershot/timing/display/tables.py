"""Each answer as sentences and tables of text."""

from collections.abc import Sequence
from dataclasses import dataclass

from intershot.timing.answers import ON_TIME, AnalysisTiming, Comparison, Estimate, Outcome, Report, WhatIf
from intershot.timing.words import counted, duration, percent

_MISSES_LISTED = 10
_KINDS = {"live": "live run", "rerun": "re-run", "shadow": "shadow-mode run", "skipped": "skipped run"}


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: Sequence[int] = (0,)
    """The others hold figures."""
    totals: Sequence[str] = ()
    """The first cells of rows that add up others."""

    def on_its_side(self) -> "Table":
        headings, *rows = zip(self.headings, *self.rows, strict=True)
        return Table(self.title, headings, rows if self.rows else [])


def scope(report: Report) -> list[str]:
    """What the report is of, and what it leaves out."""
    runs = sum(timing.runs for timing in report.analyses.values())
    days = f" from {report.first_day} to {report.last_day}" if report.first_day else ""
    if report.first_day and report.first_day == report.last_day:
        days = f" on {report.first_day}"
    lines = [f"{counted(runs, _KINDS[report.kind])}{days}, judged by a cycle of {report.cycle_s:g} s."]
    if not runs:
        lines = [f"No {_KINDS[report.kind]} matches."]
    if report.simulated_runs:
        lines.append(
            f"{'All' if report.simulated_runs == runs else report.simulated_runs} of them are simulated."
        )
    lines += [f"{count:,} were recorded as {name}." for name, count in report.labelled.items()]
    if report.kept_apart:
        apart = (counted(count, _KINDS.get(kind, f"{kind} run")) for kind, count in report.kept_apart.items())
        lines.append(f"Kept apart: {', '.join(apart)}.")
    return lines


def overview(report: Report) -> Table:
    return Table(
        "On time",
        ("Analysis", "Runs", "No result", "Within the cycle (95% interval)", "Before the next shot",
         "Median turnaround", "Median overhead", "Behind"),
        [
            (name, f"{timing.runs:,}", f"{timing.without_result:,}", _estimate(timing.on_time, ON_TIME),
             percent(timing.before_next_shot_share), duration(timing.turnaround_p50_s),
             duration(timing.overhead_p50_s), _behind(timing))
            for name, timing in report.analyses.items()
        ],
        (0, 7),
    )  # fmt: skip


def _behind(timing: AnalysisTiming) -> str:
    counts = {"1 pulse": timing.pulses_behind.get(1, 0), "2 pulses": timing.pulses_behind.get(2, 0)}
    counts["3 or more"] = sum(count for behind, count in timing.pulses_behind.items() if behind > 2)
    return ", ".join(f"{counted(count, 'run')} by {by}" for by, count in counts.items() if count) or "none"


def stages(timing: AnalysisTiming) -> Table:
    rows = []
    for name, spread in timing.stages.items():
        slope = timing.drift_s_a_day.get(name)
        drifts = slope and slope.low is not None and slope.high is not None and slope.low * slope.high > 0
        drift = f"{slope.value:+.3g} s a day".replace("-", "−") if slope and drifts else ""
        seconds = map(duration, (spread.p50_s, spread.p95_s, spread.worst_s))
        rows.append((name, *seconds, str(timing.miss_causes.get(name, "")), drift))
    headings = ("Stage", "Median", "95th percentile", "Worst", "Misses caused", "Drift")
    return Table("Stages", headings, rows, totals=("overhead", "turnaround", "latency"))


def misses(timing: AnalysisTiming, most: int = _MISSES_LISTED) -> Table:
    latest = timing.misses[::-1][:most]
    return Table(
        "Misses"
        if len(latest) == len(timing.misses)
        else f"The latest {most} of {len(timing.misses):,} misses",
        ("Shot", "Site", "Latency", "Pulses behind", "Cause"),
        [
            (
                str(miss.shot),
                miss.site,
                duration(miss.latency_s),
                "–" if miss.pulses_behind is None else str(miss.pulses_behind),
                f"{miss.state} in {miss.cause}"
                if miss.excess_s is None
                else f"{miss.cause}, +{duration(miss.excess_s)}",
            )
            for miss in latest
        ],
        (0, 1, 4),
    )


def circuits(report: Report) -> Table:
    return Table(
        "Circuit against best effort",
        ("Analysis", "Site", "Runs with", "Runs without", "Finding"),
        [(c.analysis, c.site or "", f"{c.runs_b:,}", f"{c.runs_a:,}", c.finding) for c in report.circuits],
        (0, 1, 4),
    )


def node_hours(report: Report) -> Table:
    return Table(
        "Node-hours of pilots",
        ("Site", "Pilots", "Held", "Used", "Share used"),
        [
            (site, f"{hours.pilots:,}", f"{hours.held:,.2f}", f"{hours.used:,.2f}",
             percent(hours.used / hours.held if hours.held else None))
            for site, hours in report.node_hours.items()
        ],
    )  # fmt: skip


def side_by_side(comparison: Comparison) -> Table:
    where = f" on {comparison.site}" if comparison.site else ""
    left_out = (
        f" ({counted(comparison.left_out, 'run')} on two sites left out)" if comparison.left_out else ""
    )
    return Table(
        f"{comparison.analysis}{where}{left_out}",
        ("Median (95% interval)", f"{comparison.a}: {counted(comparison.runs_a, 'run')}",
         f"{comparison.b}: {counted(comparison.runs_b, 'run')}", "Difference", "Verdict on the second"),
        [
            ("share on time" if name == ON_TIME else name,
             *(_estimate(each, name) for each in (found.a, found.b, found.difference)), found.verdict)
            for name, found in comparison.measures.items()
        ],
        (0, 4),
    )  # fmt: skip


def _estimate(estimate: Estimate | None, measure: str) -> str:
    if estimate is None:
        return "–"
    written = percent if measure == ON_TIME else duration
    interval = (
        ""
        if estimate.low is None
        else f" ({written(estimate.low).removesuffix(' s')} to {written(estimate.high)})"
    )
    return written(estimate.value) + interval


def outcomes(answer: WhatIf) -> Table:
    def cells(outcome: Outcome) -> tuple[str, ...]:
        seconds = (outcome.turnaround_p50_s, outcome.overhead_p50_s, outcome.latency_p95_s)
        behind = "–" if outcome.pulses_behind_p50 is None else f"{outcome.pulses_behind_p50:g}"
        return (percent(outcome.on_time_share), *map(duration, seconds), behind)

    return Table(
        f"As recorded → as it would be, at a cycle of {answer.cycle_s:g} s",
        ("Analysis", "Within the cycle", "Median turnaround", "Median overhead", "95th percentile of latency",
         "Median pulses behind"),
        [
            (name, *map("{} → {}".format, cells(answer.as_recorded[name]), cells(outcome)))
            for name, outcome in answer.analyses.items()
        ],
    )  # fmt: skip
