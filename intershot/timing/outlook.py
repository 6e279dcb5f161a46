"""What to tell people of runs that are still to end: how long, and whether in time."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any, Literal

from django.utils import timezone

from intershot.facility.model import Facility
from intershot.ledger.models import Attempt, Pause, Run, SettingsVersion
from intershot.ledger.summaries import leading_attempt, with_details
from intershot.ledger.versions import checked_settings, sites_of, standing_version
from intershot.timing.answers import Answer
from intershot.timing.cycle import cycles_behind
from intershot.timing.forecast import FEWEST_RUNS, Forecast, Range, Step
from intershot.timing.history import forecast_for, progress
from intershot.timing.words import counted

Verdict = Literal["in time", "may be late", "late", "unknown"]


class NextRun(Answer):
    """The turnaround to expect on a site. Four runs in five should lie between `low_s` and `high_s`."""

    site: str
    like_runs: int
    low_s: float | None = None
    median_s: float | None = None
    high_s: float | None = None
    verdict: Verdict = "unknown"
    """It allows for the usual wait from the pulse to the inputs."""
    text: str


class Outlook(Answer):
    """When a live run should end, with the same range."""

    run_id: int
    shot: int
    analysis: str
    due_at: datetime
    """One cycle after its pulse."""
    earliest_at: datetime | None = None
    expected_at: datetime | None = None
    latest_at: datetime | None = None
    verdict: Verdict
    text: str


def next_run(
    facility: Facility, analysis: str, changes: Mapping[str, Any] | None = None, sites: Sequence[str] = ()
) -> list[NextRun]:
    """With `changes` to the standing settings, for each of `sites`; by default the analysis's own."""
    facility.analysis(analysis)
    version = standing_version(analysis)
    values = version.values
    if changes:
        values = checked_settings(facility, analysis, {**values, **changes}).model_dump(mode="json")
    return [
        _next_run(forecast_for(facility, analysis, site, values), site, facility.cycle_s)
        for site in sites or sites_of(facility, version)
    ]


def _next_run(forecast: Forecast, site: str, cycle_s: float) -> NextRun:
    turnaround, latency = forecast.remaining(), forecast.remaining(Step.INPUTS)
    if not (turnaround and latency):
        return NextRun(site=site, like_runs=forecast.runs, text=_no_forecast(forecast))
    verdict = _verdict(latency, cycle_s)
    behind = f"{counted(int(cycles_behind(latency.median, cycle_s)), 'pulse')} behind"
    low, median, high = (_rounded(seconds) for seconds in turnaround)
    return NextRun(
        site=site,
        like_runs=forecast.runs,
        low_s=turnaround.low,
        median_s=turnaround.median,
        high_s=turnaround.high,
        verdict=verdict,
        text=f"about {median} s, {behind if verdict == 'late' else verdict} "
        f"({low} to {high} s, from {forecast.runs} runs)",
    )


def live_runs(facility: Facility) -> dict[int, Outlook]:
    """By run id, for each open live run whose shot has fired."""
    runs = Run.objects.filter(
        state__in=Run.OPEN, live=True, shot__pulse_at__isnull=False, analysis__in=list(facility.analyses)
    )
    now, standing, paused = timezone.now(), cache(standing_version), Pause.objects.in_bulk()

    @cache
    def forecast_on(site: str, version: SettingsVersion) -> Forecast:
        return forecast_for(facility, version.analysis, site, version.values)

    outlooks = {}
    left_of: dict[tuple[int, str], Range] = {}
    held_by: dict[tuple[int, str], str] = {}
    for run in sorted(with_details(runs), key=lambda run: facility.upstream_first.index(run.analysis)):
        needed = [(run.shot_id, name) for name in facility.analyses[run.analysis].needs.analyses]
        if run.analysis in paused and not run.ready_at:
            holder = run.analysis
        else:
            holder = next((held_by[key] for key in needed if key in held_by), "")
        if holder:
            held_by[run.shot_id, run.analysis] = holder
            outlooks[run.id] = _outlook(run, None, f"no forecast: {holder} is paused", facility.cycle_s, now)
            continue
        version, attempt = run.settings or standing(run.analysis), leading_attempt(run)
        if attempt and attempt.state != Attempt.State.ACTIVE:
            attempt = None
        forecast = forecast_on(attempt.site if attempt else sites_of(facility, version)[0], version)
        if left := _left(forecast, run, attempt, now, [left_of[key] for key in needed if key in left_of]):
            left_of[run.shot_id, run.analysis] = left
        outlooks[run.id] = _outlook(run, left, _no_forecast(forecast), facility.cycle_s, now)
    return outlooks


def _left(
    forecast: Forecast, run: Run, attempt: Attempt | None, now: datetime, upstream: list[Range]
) -> Range | None:
    assert run.shot.pulse_at
    if run.ready_at:
        return forecast.remaining(*progress(attempt, run.ready_at, now)) if attempt else forecast.remaining()
    if upstream and (own := forecast.remaining()):
        return Range(*(max(waits) + seconds for seconds, *waits in zip(own, *upstream, strict=True)))
    return forecast.remaining(Step.INPUTS, (now - run.shot.pulse_at).total_seconds())


def _outlook(run: Run, left: Range | None, why_none: str, cycle_s: float, now: datetime) -> Outlook:
    assert run.shot.pulse_at
    due_at = run.shot.pulse_at + timedelta(seconds=cycle_s)
    outlook = Outlook(
        run_id=run.id,
        shot=run.shot_id,
        analysis=run.analysis,
        due_at=due_at,
        verdict="late" if now > due_at else "unknown",
        text=why_none,
    )
    if left:
        outlook.earliest_at, outlook.expected_at, outlook.latest_at = (
            now + timedelta(seconds=s) for s in left
        )
        outlook.verdict = _verdict(left, (due_at - now).total_seconds())
        outlook.text = f"about {_rounded(left.median)} s to go, {outlook.verdict}"
    return outlook


def _verdict(needed: Range, allowed_s: float) -> Verdict:
    return "in time" if needed.high <= allowed_s else "may be late" if needed.median <= allowed_s else "late"


def _no_forecast(forecast: Forecast) -> str:
    if not forecast.runs:
        return "no forecast: no history yet"
    return f"no forecast: it takes {FEWEST_RUNS} like runs, and has {forecast.runs}"


def _rounded(seconds: float) -> str:
    """To two figures, which is all that a forecast has."""
    return f"{float(f'{max(seconds, 0.1):.2g}'):g}"
