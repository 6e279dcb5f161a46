"""What the control room shows, read from the ledger. Its cost does not grow with the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import prefetch_related_objects

from intershot.facility.model import Facility
from intershot.ledger.models import Pause, Run, Shot
from intershot.ledger.phases import announced
from intershot.ledger.summaries import with_details
from intershot.ledger.versions import standing_version
from webapp.bars import Bar, Stretch, spans_of
from webapp.runs.listing import RunRow, rows

RECENT_SHOTS = 6
_OLDER_SHOTS = 4
_MOST_LANES = 10
_IDLE_AFTER_CYCLES = 6


@dataclass(frozen=True)
class Cycle:
    shot: Shot | None
    phases: list[tuple[str, bool]]
    """Each phase, and whether it has happened."""
    phase: str
    last_pulse_at: datetime | None
    next_pulse_at: datetime | None
    left_s: float | None
    """Until the next pulse is due; negative after that. None while the machine is idle."""
    gone: float
    """The share of the cycle that has passed."""


def cycle(facility: Facility, now: datetime) -> Cycle:
    shot = Shot.objects.exclude(armed_at=None).order_by("-armed_at").first()
    heard = announced(shot) if shot else {}
    shown = [name for name, phase in facility.phases.items() if phase.kind != "abort" or name in heard]
    phases, phase = [(name, name in heard) for name in shown], max(heard, key=heard.__getitem__, default="")
    last = (
        Shot.objects.exclude(pulse_at=None).order_by("-pulse_at").values_list("pulse_at", flat=True).first()
    )
    if last is None:
        return Cycle(shot, phases, phase, None, None, None, 0)
    due = last + timedelta(seconds=facility.cycle_s)
    # From a whole second, so that renders at odd moments do not make the countdown stutter.
    left_s = (due - now.replace(microsecond=0)).total_seconds()
    is_idle = -left_s > _IDLE_AFTER_CYCLES * facility.cycle_s
    gone = min(max(1 - left_s / facility.cycle_s, 0), 1)
    return Cycle(shot, phases, phase, last, due, None if is_idle else min(left_s, facility.cycle_s), gone)


@dataclass(frozen=True)
class Column:
    name: str
    enabled: bool
    pause: Pause | None


@dataclass(frozen=True)
class Grid:
    columns: list[Column]
    shots: list[tuple[Shot, list[RunRow | None]]]
    runs: list[Run]
    elsewhere: int
    """How many open runs are in no cell."""


def grid(facility: Facility) -> Grid:
    """Recent shots, and older ones that are still being worked on. A cell holds the latest run."""
    shots = list(Shot.objects.exclude(armed_at=None).order_by("-armed_at")[:RECENT_SHOTS])
    open_runs = Run.objects.filter(state__in=Run.OPEN)
    busy = open_runs.filter(state=Run.State.RUNNING).exclude(shot__in=shots).values_list("shot", flat=True)
    shots += Shot.objects.filter(number__in=sorted(set(busy))[-_OLDER_SHOTS:]).order_by("-number")
    runs = list(with_details(Run.objects.filter(shot__in=shots)).order_by("number"))
    latest = list({(run.shot_id, run.analysis): run for run in runs}.values())
    cells = {(row.shot, row.analysis): row for row in rows(latest)}
    pauses = Pause.objects.in_bulk()
    return Grid(
        [Column(name, standing_version(name).enabled, pauses.get(name)) for name in facility.analyses],
        [(shot, [cells.get((shot.number, name)) for name in facility.analyses]) for shot in shots],
        runs,
        open_runs.exclude(id__in=[run.id for run in latest]).count(),
    )


@dataclass(frozen=True)
class Timeline:
    lanes: list[tuple[Run, list[Bar]]]
    pulses: list[tuple[int, str]]
    next_pulse: str
    now: str | None
    ticks: list[tuple[str, str]]


def timeline(facility: Facility, cycle: Cycle, runs: Sequence[Run], now: datetime) -> Timeline | None:
    """From a little before the last pulse to a little after the next, or on to now if runs are late."""
    if cycle.last_pulse_at is None or cycle.next_pulse_at is None:
        return None
    margin = timedelta(seconds=facility.cycle_s / 12)
    start = cycle.last_pulse_at - margin
    # A run's pulse may be yet to come, and it then has only a wait to show.
    shown = [run for run in runs if run.live and run.shot.pulse_at and (run.ended_at or now) > start]
    shown = sorted(shown, key=lambda run: (run.shot_id, run.id))[-_MOST_LANES:]
    stretch = Stretch(start, max([cycle.next_pulse_at, *(run.ended_at or now for run in shown)]) + margin)
    prefetch_related_objects([attempt for run in shown for attempt in run.attempts.all()], "spans")
    pulses = {run.shot_id: at for run in runs if (at := run.shot.pulse_at) and at >= start}
    return Timeline(
        [(run, _bars(stretch, run, now)) for run in shown],
        [(shot, stretch.place(at)) for shot, at in pulses.items()],
        stretch.place(cycle.next_pulse_at),
        stretch.place(now) if now < stretch.end else None,
        stretch.ticks(cycle.last_pulse_at),
    )


def _bars(stretch: Stretch, run: Run, now: datetime) -> list[Bar]:
    bars = stretch.bars(span for attempt in run.attempts.all() for span in spans_of(attempt, now))
    return sorted(bars, key=lambda bar: bar.stage == "compute")  # Drawn last, over the collecting beside it.
