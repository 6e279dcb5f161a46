"""Stage spans as bars along a stretch of time, for the timeline and the waterfall."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from intershot.ledger.models import Attempt
from intershot.timing.critical_path import StageSpan

_TICK_STEPS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600, 86400)
_MOST_TICKS = 8


@dataclass(frozen=True)
class Bar:
    stage: str
    left: str
    width: str
    seconds: float


@dataclass(frozen=True)
class Stretch:
    start: datetime
    end: datetime

    @property
    def seconds(self) -> float:
        return max((self.end - self.start).total_seconds(), 1e-3)

    def place(self, at: datetime) -> str:
        return self._share((at - self.start).total_seconds())

    def bars(self, spans: Iterable[StageSpan]) -> list[Bar]:
        """Each is cut to the stretch, and so are its seconds."""
        cut = [(stage, max(start, self.start), min(end, self.end)) for stage, start, end in spans]
        return [
            Bar(stage, self.place(start), self._share(seconds), seconds)
            for stage, start, end in cut
            if (seconds := (end - start).total_seconds()) > 0
        ]

    def ticks(self, zero: datetime) -> list[tuple[str, str]]:
        """The place and the label of round times from `zero`."""
        step_s = next((s for s in _TICK_STEPS_S if self.seconds / s <= _MOST_TICKS), self.seconds)
        first, last = ((edge - zero).total_seconds() / step_s for edge in (self.start, self.end))
        offsets_s = [step_s * n for n in range(math.ceil(first), math.floor(last) + 1)]
        unit, unit_s = ("h", 3600) if step_s >= 3600 else ("min", 60) if step_s >= 60 else ("s", 1)
        return [(self.place(zero + timedelta(seconds=s)), f"{s / unit_s:g} {unit}") for s in offsets_s]

    def _share(self, seconds: float) -> str:
        return f"{100 * seconds / self.seconds:.2f}%"


def spans_of(attempt: Attempt, now: datetime) -> list[StageSpan]:
    """The recorded spans in order, then the stage under way, which is recorded only when it ends."""
    spans = sorted(((s.stage, s.start, s.end) for s in attempt.spans.all()), key=lambda span: span[1])
    if attempt.state == Attempt.State.ACTIVE:
        spans.append((attempt.stage, attempt.stage_at or attempt.admitted_at, now))
    return spans
