"""Reads the facility file."""

import os
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from connectors.errors import PermanentError
from intershot.facility.faults import fault_lines
from intershot.facility.model import Facility

PATH_VARIABLE = "INTERSHOT_FACILITY"
COPY_VARIABLE = "INTERSHOT_FACILITY_COPY"
"""Set by `intershot up` for its services, so that a half-made edit of the file cannot reach a live shot."""
MAX_BYTES = 8_000_000
_BACKSLASH = "Put text that has a backslash, such as '\\IP', in single quotes."
# In double quotes, TOML reads the start of \bt, \f1a, \ne, \rmaxis or \top as a control character.
_SWALLOWED = re.compile(r"[\b\f]|(?:^|\()[\t\n\r]\w[^\n]{0,1000}\Z")


class FacilityError(PermanentError):
    def __init__(self, path: Path, faults: list[str]) -> None:
        count = "a fault" if len(faults) == 1 else f"{len(faults)} faults"
        super().__init__("\n  ".join([f"{path} has {count}:", *faults]))
        self.faults = faults


def load_facility(path: Path, copy: Path | None = None) -> Facility:
    """Validate the file at `path`, or a `copy` of it that lies elsewhere, reporting every fault at once."""
    written = read_tables(copy or path)
    faults = [f"{key}: it holds a control character. {_BACKSLASH}" for key in _with_lost_backslash(written)]
    try:
        facility = Facility.model_validate(
            written, context={"folder": path.absolute().parent, "written": written}
        )
    except ValidationError as error:
        faults += fault_lines(error, written)
    if faults:
        raise FacilityError(path, faults)
    return facility


def _with_lost_backslash(tables: dict[str, Any]) -> Iterator[str]:
    due = list(tables.items())
    while due:
        key, value = due.pop()
        if isinstance(value, dict):
            due += [(f"{key:.200}.{name}", each) for name, each in value.items()]
        elif isinstance(value, list):  # Its tables only: a command's argument may well start with a tab.
            due += [(f"{key}[{index}]", each) for index, each in enumerate(value) if isinstance(each, dict)]
        elif isinstance(value, str) and _SWALLOWED.search(value):
            yield key


def read_tables(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise PermanentError(f"{path} is larger than {MAX_BYTES:,} bytes, the limit for a TOML file.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise PermanentError(f"{path} cannot be read: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        hint = f" {_BACKSLASH}" if re.match("Unescaped|Invalid hex", str(error)) else ""
        raise PermanentError(f"{path} is not TOML in UTF-8: {error}.{hint}") from None


@cache
def current_facility() -> Facility:
    """The facility that the environment names."""
    if not (path := os.environ.get(PATH_VARIABLE)):
        raise PermanentError(f"Set {PATH_VARIABLE} to the facility file's path.")
    copy = os.environ.get(COPY_VARIABLE)
    return load_facility(Path(path), Path(copy) if copy else None)
