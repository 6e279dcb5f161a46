"""Tries settings on a shot: fetches and prepares as a run would, and then submits and records nothing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from threading import BoundedSemaphore

import numpy as np
from pydantic import BaseModel

from codes.errors import NothingToAnalyseError
from codes.protocol import Piece, Signals
from connectors.errors import PermanentError, TransientError
from connectors.signals import Missing, Signal
from intershot.facility.model import Facility
from intershot.ledger.runs import results
from intershot.ledger.versions import checked_settings
from intershot.mdsplus import Servers, shots_present
from intershot.stages.fetch import fetch, require
from intershot.stages.rehearsal import rehearsal_context
from webapp.analyses.drafts import Draft
from webapp.charts import Chart, line
from webapp.runs.results import INDEX, with_fitting_axes

AT_ONCE = 2
_turns = BoundedSemaphore(AT_ONCE)
_LINES_A_CHART = 6
_POINTS_A_LINE = 400
_SHOWN_FILE_BYTES = 100_000
_SHOWN_BYTES = 2_000_000


@dataclass(frozen=True)
class Trial:
    shot: int
    signals: Signals
    pieces: list[Piece]
    fault: str
    """Why a run would end before its pieces start. The inputs often show the reason."""


def try_settings(facility: Facility, analysis: str, draft: Draft, shot: int) -> Trial:
    draft = draft.checked(facility, analysis)
    if not _turns.acquire(timeout=30):
        raise TransientError(f"{AT_ONCE} other trials are under way; try again in a moment.")
    try:
        return _trial(facility, analysis, draft, shot)
    finally:
        _turns.release()


def _trial(facility: Facility, name: str, draft: Draft, shot: int) -> Trial:
    code, settings = facility.analyses[name].bound_code, checked_settings(facility, name, draft.values)
    shots_present(facility.mdsplus, [shot])
    sources = code.sources(settings)
    upstream = {up: run for up in facility.upstream_of(name) if (run := results(facility, shot, up).last())}
    with Servers(facility.mdsplus) as servers:
        signals = fetch(facility, servers.read, shot, sources, upstream)
    context = rehearsal_context(facility, name, shot, draft.sites[0])
    try:
        require(sources, signals)
        return Trial(shot, signals, list(code.prepare(context, settings, signals).pieces), "")
    except (PermanentError, NothingToAnalyseError) as fault:
        return Trial(shot, signals, [], str(fault))


class Input(BaseModel):
    name: str
    shape: list[int] = []
    units: str = ""
    missing: str = ""
    """Why it could not be read."""


class GeneratedFile(BaseModel):
    name: str
    size: int
    text: str | None
    """Null if it is binary, or too much to show. The archive has every file whole."""


class TrialReport(BaseModel):
    shot: int
    fault: str
    """Why a run would end before its pieces start."""
    pieces: int
    inputs: list[Input]
    charts: list[Chart]
    files: list[GeneratedFile]


def report(trial: Trial) -> TrialReport:
    inputs = [
        Input(name=name, missing=s.reason)
        if isinstance(s, Missing)
        else Input(name=name, shape=list(s.data.shape), units=s.units)
        for name, s in trial.signals.items()
    ]
    return TrialReport(
        shot=trial.shot,
        fault=trial.fault,
        pieces=len(trial.pieces),
        inputs=inputs,
        # Grids and channel positions, which have no axis of their own, come after the measurements.
        charts=sorted(_charts(trial.signals), key=lambda chart: chart.x_label == INDEX),
        files=list(_files(trial.pieces)),
    )


def _charts(signals: Signals) -> Iterator[Chart]:
    """Traces share a chart with others in the same units. A table gets its own, of a few of its rows."""
    traces, tables = defaultdict(list), []
    for name, signal in signals.items():
        if isinstance(signal, Signal) and signal.data.size > 1 and signal.data.ndim in (1, 2):
            signal = with_fitting_axes(signal)
            if signal.data.ndim == 1:
                traces[signal.axes[0].units, signal.units].append((name, signal))
            else:
                tables.append(_table_chart(name, signal))
    for (x_units, units), members in traces.items():
        for first in range(0, len(members), _LINES_A_CHART):
            some = members[first : first + _LINES_A_CHART]
            lines = [
                line(n, s.axes[0].data, s.data, most=_POINTS_A_LINE, colour=i)
                for i, (n, s) in enumerate(some)
            ]
            title = some[0][0] if len(some) == 1 else f"{some[0][0]} to {some[-1][0]}"
            yield Chart(title=title, x_label=x_units, y_label=units, lines=lines)
    yield from tables


def _table_chart(name: str, signal: Signal) -> Chart:
    (across, down), rows = signal.axes, signal.data
    picks = np.unique(np.linspace(0, len(rows) - 1, _LINES_A_CHART).round().astype(int))
    lines = [
        line(f"{down.data[row]:.4g} {down.units}", across.data, rows[row], most=_POINTS_A_LINE, colour=colour)
        for colour, row in enumerate(picks)
    ]
    return Chart(title=name, x_label=across.units, y_label=signal.units, lines=lines)


def _files(pieces: list[Piece]) -> Iterator[GeneratedFile]:
    room = _SHOWN_BYTES
    for piece in pieces:
        for name, content in piece.files.items():
            is_shown = len(content) <= min(_SHOWN_FILE_BYTES, room) and b"\0" not in content
            room -= len(content) * is_shown
            text = content.decode(errors="replace") if is_shown else None
            yield GeneratedFile(name=f"{piece.name}/{name}", size=len(content), text=text)
