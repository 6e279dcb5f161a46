"""The parts of a run's page that take some working out."""

from dataclasses import dataclass
from typing import Any

from django.db.models import prefetch_related_objects
from django.utils import timezone

from codes.display import Display
from connectors.mdsplus.names import full_path
from intershot.facility.model import Facility
from intershot.ledger.models import Attempt, Run
from intershot.timing.critical_path import ORCHESTRATION, STAGES
from webapp.bars import Bar, Stretch, spans_of

_NEIGHBOURS = 10


@dataclass(frozen=True)
class Waterfall:
    attempts: list[tuple[Attempt, list[Bar]]]
    ticks: list[tuple[str, str]]
    shares: list[tuple[str, float]]


def waterfall(run: Run) -> Waterfall:
    """From the run's last needed input on. The wait before that is the machine's time, not ours."""
    now, attempts = timezone.now(), list(run.attempts.all())
    prefetch_related_objects(attempts, "spans")
    stretch = Stretch(run.ready_at or run.created_at, run.ended_at or now)
    return Waterfall(
        [(attempt, stretch.bars(spans_of(attempt, now))) for attempt in attempts],
        stretch.ticks(stretch.start),
        [(stage, run.shares[stage]) for stage in (*STAGES, ORCHESTRATION) if stage in run.shares],
    )


def python_lines(facility: Facility, run: Run, display: Display) -> str:
    address = facility.mdsplus.server(facility.mdsplus.results).address
    lines = [
        "import mdsthin",
        "",
        f"c = mdsthin.Connection({address!r})",
        f"c.openTree({run.tree!r}, {run.pulse})",
    ]
    for path in map(full_path, list(display.plots.values())[:1]):
        lines += [f"y = c.get(r'{path}').data()", f"t = c.get(r'dim_of({path})').data()"]
    return "\n".join(lines)


def quality(run: Run, display: Display) -> list[tuple[str, Any]]:
    """What the code has labels for, in its order, and then the rest."""
    keys = dict.fromkeys([*display.quality, *run.quality])
    return [
        (display.quality.get(key, key.replace("_", " ")), run.quality[key])
        for key in keys
        if key in run.quality
    ]


def comparable(facility: Facility, run: Run) -> list[Run]:
    """Results to offer for laying over this one: the shot's others by the same code, and nearby shots'."""
    others = Run.objects.filter(state__in=Run.WITH_RESULT).exclude(id=run.id)
    same_shot = [
        other for other in others.filter(shot=run.shot_id).order_by("id") if same_code(facility, run, other)
    ]
    near = others.filter(
        analysis=run.analysis, shot__gte=run.shot_id - _NEIGHBOURS, shot__lte=run.shot_id + _NEIGHBOURS
    )
    return [*same_shot, *near.exclude(shot=run.shot_id).order_by("-shot", "-number")[: 4 * _NEIGHBOURS]]


def same_code(facility: Facility, run: Run, other: Run) -> bool:
    ours, theirs = (facility.analyses.get(each.analysis) for each in (run, other))
    return bool(ours and theirs and ours.code == theirs.code)
