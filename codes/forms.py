"""A setting as the web form shows it."""

from typing import Any

from pydantic import Field


def form_field(title: str, default: Any = None, units: str | None = None, **limits: Any) -> Any:
    return Field(default, title=title, json_schema_extra={"units": units} if units else None, **limits)
