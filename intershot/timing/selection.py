"""Which runs a question is about, and the questions' own terms. The command line and the web share them."""

import re
from collections.abc import Iterable
from datetime import date
from fractions import Fraction
from typing import Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from connectors.errors import PermanentError
from intershot.shot_lists import parse_ranges
from intershot.timing.critical_path import ORCHESTRATION, STAGES

Kind = Literal["live", "rerun", "shadow", "skipped"]
Circuit = Literal["up", "best_effort", "late", "refused", "failed", "none"]
Split = Literal["site", "circuit", "version", "campaign", "shot", "day"]
KINDS: tuple[Kind, ...] = get_args(Kind)

INPUTS = "inputs"
"""From the pulse until a run's last needed input was announced: part of latency, but not of turnaround."""
OVERHEAD = "overhead"
SHARES = (*STAGES, ORCHESTRATION)
PARTS = (INPUTS, *SHARES)
"""What latency is made of."""


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    @classmethod
    def asked(cls, **values: object) -> Self:
        """Made from what a person typed, with empty values left out."""
        try:
            return cls.model_validate(
                {key: value for key, value in values.items() if value not in (None, "")}
            )
        except ValidationError as error:
            faults = (
                f"{' '.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}".lstrip(
                    ": "
                )
                for fault in error.errors()
            )
            raise PermanentError(f"{'; '.join(faults).rstrip('.')}.") from None


class Selection(Question):
    since: date | None = None
    """The first day."""
    until: date | None = None
    """The last day."""
    shots: str | None = Field(default=None, max_length=4000)
    """Shots and ranges, such as 186610, 186612-186620."""
    campaign: str | None = None
    analysis: str | None = None
    site: str | None = None
    """Where the run ended."""
    version: int | None = None
    """The version of the settings."""
    circuit: Circuit | None = None
    """`best_effort` is anything but `up`."""
    kind: Kind | None = None
    """By default `live`, or `shadow` in a facility that is in shadow mode."""
    simulated: bool | None = None
    """Only simulated shots, or only real ones. By default they count only in a simulated facility."""
    cycle_s: float | None = Field(default=None, ge=0.001, le=1e8)
    """The cycle to judge by; by default the facility's, else 1200."""

    @field_validator("shots")
    @classmethod
    def _are_shots(cls, text: str | None) -> str | None:
        try:
            parse_ranges(text or "1")
        except PermanentError as fault:
            raise ValueError(str(fault)) from None
        return text

    @model_validator(mode="after")
    def _days_are_in_order(self) -> Self:
        if self.since and self.until and self.until < self.since:
            raise ValueError("the last day is before the first")
        return self


class Groups(Question):
    """Two groups of runs to set side by side."""

    by: Split
    a: str | None = None
    """The first group's site, version or campaign. By shot or day: the first one after the change."""
    b: str | None = None
    """The second group's."""

    @model_validator(mode="after")
    def _names_two_groups(self) -> Self:
        if self.by in ("shot", "day"):
            if not self.a or self.b or (self.by == "shot" and not re.fullmatch(r"\s*#?[0-9]+\s*", self.a)):
                raise ValueError(f"give one {self.by}, the first after the change")
            return self
        if self.by == "circuit":
            self.a, self.b = self.a or "best_effort", self.b or "up"
        names = {name.lower() if self.by == "site" else name for name in (self.a, self.b) if name}
        if len(names) < 2:
            raise ValueError(f"name two different {self.by}s to compare")
        return self


class Changes(Question):
    """What might be different."""

    scale: dict[str, float] = {}
    """By stage, a factor such as 0.5 or 1/3; 0 removes it. `overhead` is every stage but `compute`."""
    seconds: dict[str, float] = {}
    """By stage, the seconds that it would always take."""
    cycle_s: float | None = Field(default=None, ge=0.001, le=1e8)
    """Another cycle length."""

    @classmethod
    def typed(cls, scale: Iterable[str], seconds: Iterable[str], cycle_s: object = None) -> Self:
        """From texts such as `compute=1/3`."""
        factors, times = (
            {stage.strip(): amount for stage, _, amount in (text.partition("=") for text in texts)}
            for texts in (scale, seconds)
        )
        return cls.asked(scale=factors, seconds=times, cycle_s=cycle_s)

    @field_validator("scale", "seconds", mode="before")
    @classmethod
    def _are_stages_and_amounts(cls, given: dict[str, object]) -> dict[str, float]:
        amounts = {}
        for stage, amount in given.items():
            if stage not in (*PARTS, OVERHEAD):
                raise ValueError(f"{stage!r} is not one of {', '.join((*PARTS, OVERHEAD))}")
            text = str(amount)
            try:
                amounts[stage] = float(Fraction(text) if "/" in text else text)
            except (ValueError, ArithmeticError):
                raise ValueError(f"{amount!r} is not a number such as 0.5 or 1/3") from None
            if not 0 <= amounts[stage] <= 1e8:
                raise ValueError(f"{amount} is not between 0 and 1e8")
        return amounts

    @model_validator(mode="after")
    def _changes_each_stage_once(self) -> Self:
        if twice := self.scale.keys() & self.seconds.keys():
            raise ValueError(f"{', '.join(sorted(twice))} cannot be both scaled and set")
        return self
