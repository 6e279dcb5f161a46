"""Turns pydantic's findings into lines that each name a key as the user wrote it."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

_LIST = "give a list, in square brackets"
_TABLE = "give a table of keys, not one value or a list"
_PLAINER = {
    "missing": "this key is required",
    "extra_forbidden": "there is no such key",
    "union_tag_not_found": "give its `kind`",
    "string_type": "give text, in quotes",
    **dict.fromkeys(("tuple_type", "list_type"), _LIST),
    **dict.fromkeys(("dict_type", "model_type", "model_attributes_type"), _TABLE),
    **dict.fromkeys(("float_parsing", "float_type"), "give a number, with no unit"),
    **dict.fromkeys(("int_parsing", "int_type", "int_from_float"), "give a whole number, with no unit"),
}


def fault_lines(error: ValidationError, written: Any) -> list[str]:
    lines: list[str] = []
    for fault in error.errors():
        key = _key(fault["loc"], written, keep_last=fault["type"] == "missing")
        lines.extend(f"{key}: {line}" if key else line for line in _message(fault).splitlines())
    return list(dict.fromkeys(lines))


def _message(fault: ErrorDetails) -> str:
    if fault["type"] == "union_tag_invalid":
        return f"its `kind` must be one of {fault['ctx']['expected_tags']}"
    if fault["type"] == "missing" and fault["loc"] and isinstance(fault["loc"][-1], int):
        return "the list is too short"
    return _PLAINER.get(fault["type"], fault["msg"].removeprefix("Value error, "))


def _key(location: Sequence[int | str], written: Any, keep_last: bool) -> str:
    """Follow the location through what was written, leaving out the steps that pydantic adds for unions."""
    key = ""
    for index, step in enumerate(location, 1):
        if isinstance(written, list) and isinstance(step, int) and step < len(written):
            key, written = f"{key}[{step}]", written[step]
        elif isinstance(written, dict) and step in written:
            key, written = f"{key}.{step}", written[step]
        elif step in ("setup", "settings") or (
            keep_last and index == len(location) and isinstance(step, str)
        ):
            key, written = f"{key}.{step}", None
    return key.removeprefix(".")
