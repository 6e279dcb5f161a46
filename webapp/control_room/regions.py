"""Renders the control room as regions of HTML. They are the same for everyone, whatever their role."""

from dataclasses import dataclass

from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.safestring import SafeString

from intershot.facility.model import Facility
from intershot.timing.critical_path import STAGES
from intershot.timing.outlook import live_runs
from webapp.alerts.current import current_alerts
from webapp.alerts.parts import parts
from webapp.control_room import board
from webapp.control_room.newest import Equilibrium, Newest


@dataclass(frozen=True)
class Frame:
    regions: dict[str, SafeString]
    stale: str
    """Why even this fresh render may be behind the machine."""


class Regions:
    def __init__(self, facility: Facility) -> None:
        self._facility = facility
        self._newest = Newest(facility)
        self._drawn: tuple[Equilibrium, SafeString] | None = None

    def render(self) -> Frame:
        facility, now = self._facility, timezone.now()
        cycle, grid, alerts = board.cycle(facility, now), board.grid(facility), current_alerts(facility)
        contexts: dict[str, dict[str, object]] = {
            "cycle": {"cycle": cycle},
            "health": {"parts": parts(facility)},
            "alerts": {"alerts": alerts},
            "grid": {"grid": grid, "outlooks": list(live_runs(facility).values())},
            "timeline": {"timeline": board.timeline(facility, cycle, grid.runs, now), "stages": STAGES},
        }
        regions = {name: render_to_string(f"control_room/{name}.html", c) for name, c in contexts.items()}
        stale = next(
            (f"{a.cause.rstrip('.')}, so new shots go unseen." for a in alerts if a.part == "listener"), ""
        )
        return Frame(regions | {"equilibrium": self._equilibrium()}, stale)

    def _equilibrium(self) -> SafeString:
        newest, drawn = self._newest.look(), self._drawn
        if drawn is None or drawn[0] is not newest:
            self._drawn = drawn = (
                newest,
                render_to_string("control_room/equilibrium.html", {"newest": newest}),
            )
        return drawn[1]
