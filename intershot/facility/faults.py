"""Turns pydantic's findings into lines that each name a key as the user wrote it."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

_PLAINER = {"missing": "this key is required", "extra_forbidden": "there is no such key"}


def fault_lines(error: ValidationError, written: Any) -> list[str]:
    lines: list[str] = []
    for fault in error.errors():
        key = _key(fault["loc"], written, keep_last=fault["type"] == "missing")
        message = _PLAINER.get(fault["type"], fault["msg"].removeprefix("Value error, "))
        lines.extend(f"{key}: {line}" if key else line for line in message.splitlines())
    return list(dict.fromkeys(lines))


def _key(location: Sequence[int | str], written: Any, keep_last: bool) -> str:
    """Follow the location through what was written, leaving out the steps that pydantic adds for unions."""
    key = ""
    for index, step in enumerate(location, 1):
        if isinstance(written, list) and isinstance(step, int) and step < len(written):
            key, written = f"{key}[{step}]", written[step]
        elif isinstance(written, dict) and step in written:
            key, written = f"{key}.{step}", written[step]
        elif step in ("setup", "settings") or (keep_last and index == len(location)):
            key, written = f"{key}.{step}", None
    return key.removeprefix(".")
