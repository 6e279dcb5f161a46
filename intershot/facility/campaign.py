"""A campaign's table: a name for a range of shots or of days."""

from datetime import date
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from connectors.config import Config

CampaignName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=32)]


class Campaign(Config):
    """The shots that lie within all the bounds given. Campaigns may overlap."""

    first_shot: int | None = Field(default=None, ge=1)
    """Its first shot."""
    last_shot: int | None = Field(default=None, ge=1)
    """Its last shot."""
    first_day: date | None = None
    """Its first day, in `web.time_zone`."""
    last_day: date | None = None
    """Its last day."""

    @model_validator(mode="after")
    def _has_bounds_in_order(self) -> Self:
        if not (self.first_shot or self.last_shot or self.first_day or self.last_day):
            raise ValueError("give at least one of first_shot, last_shot, first_day and last_day")
        if self.first_shot and self.last_shot and self.last_shot < self.first_shot:
            raise ValueError("last_shot is before first_shot")
        if self.first_day and self.last_day and self.last_day < self.first_day:
            raise ValueError("last_day is before first_day")
        return self
