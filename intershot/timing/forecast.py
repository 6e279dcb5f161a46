"""How long a run has still to go, from like runs on the same site and the size of its job."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

FEWEST_RUNS = 3
LIKE_RUNS = 40
"""How many of the latest runs to go by. More would follow a change of a site too slowly."""
_ENOUGH_THE_SAME = 8
_RANGE = (0.1, 0.5, 0.9)
# Time goes as a power of the work. Until runs of different sizes show which, the range allows for these.
_LIKELY_POWERS = (0.6, 1.0, 1.1)


class Step(IntEnum):
    INPUTS = 0
    STAGE_IN = 1
    QUEUE = 2
    COMPUTE = 3
    FINISH = 4


_SIZED = [Step.STAGE_IN, Step.COMPUTE, Step.FINISH]


@dataclass(frozen=True)
class Past:
    """An earlier run."""

    seconds: tuple[float, ...]
    """By `Step`."""
    same_settings: bool = True
    work_ratio: float = 1.0
    """The coming job's work over this one's."""


class Range(NamedTuple):
    """Seconds. Four outcomes in five should lie between `low` and `high`."""

    low: float
    median: float
    high: float


class Forecast:
    def __init__(self, history: Sequence[Past]) -> None:
        """`history` has the latest run first."""
        same = [past for past in history if past.same_settings]
        like = (same if len(same) >= _ENOUGH_THE_SAME else history)[:LIKE_RUNS]
        self.runs = len(like)
        self._seconds = _at_size(like)

    def remaining(self, step: Step = Step.STAGE_IN, elapsed_s: float = 0) -> Range | None:
        """For a run that has been in `step` so long. None if there is too little history."""
        if self.runs < FEWEST_RUNS:
            return None
        left_s, later_s = self._seconds[:, step] - elapsed_s, self._seconds[:, step + 1 :].sum(axis=1)
        if not self.is_overdue(step, elapsed_s):
            return _range((left_s + later_s)[left_s >= 0])
        # History has run out. All that is known is how long the overrun has lasted, and it is as likely to
        # be in its first tenth as in its last: Gott, Nature 363 (1993) 315.
        overrun_s = -float(np.median(left_s))
        return Range(*(s + overrun_s * p / (1 - p) for s, p in zip(_range(later_s), _RANGE, strict=True)))

    def is_overdue(self, step: Step, elapsed_s: float) -> bool:
        """Whether next to no like run has stayed so long in that step."""
        lasted_s = self._seconds[:, step]
        return bool(elapsed_s > np.median(lasted_s) and (lasted_s >= elapsed_s).sum() < FEWEST_RUNS)


def _at_size(like: Sequence[Past]) -> np.ndarray:
    """A row of seconds for each run, as if its job had been of the coming one's size."""
    seconds = np.array([past.seconds for past in like]).reshape(-1, len(Step))
    ratios = np.array([past.work_ratio for past in like])
    if np.allclose(ratios, 1):
        return seconds
    powers: Sequence[float] = _LIKELY_POWERS
    if len(like) >= _ENOUGH_THE_SAME and np.log(ratios).std() > 0.15:
        slope = np.polyfit(-np.log(ratios), np.log(seconds[:, _SIZED].sum(axis=1) + 1e-3), 1)[0]
        powers = [np.clip(slope, 0, 1.5)]
    sized = np.isin(list(Step), _SIZED)
    return np.concatenate([seconds * ratios[:, None] ** (power * sized) for power in powers])


def _range(outcomes_s: np.ndarray) -> Range:
    # The next outcome falls in each of the n + 1 gaps between n earlier ones with equal chance.
    return Range(*np.quantile(outcomes_s, _RANGE, method="weibull").tolist())
