"""Reads the facility file."""

import os
import tomllib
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


class FacilityError(PermanentError):
    def __init__(self, path: Path, faults: list[str]) -> None:
        count = "a fault" if len(faults) == 1 else f"{len(faults)} faults"
        super().__init__("\n  ".join([f"{path} has {count}:", *faults]))
        self.faults = faults


def load_facility(path: Path, copy: Path | None = None) -> Facility:
    """Validate the file at `path`, or a `copy` of it that lies elsewhere, reporting every fault at once."""
    written = read_tables(copy or path)
    try:
        return Facility.model_validate(
            written, context={"folder": path.absolute().parent, "written": written}
        )
    except ValidationError as error:
        raise FacilityError(path, fault_lines(error, written)) from None


def read_tables(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise PermanentError(f"{path} is larger than {MAX_BYTES:,} bytes, the limit for a TOML file.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise PermanentError(f"{path} cannot be read: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise PermanentError(f"{path} is not TOML in UTF-8: {error}.") from None


@cache
def current_facility() -> Facility:
    """The facility that the environment names."""
    if not (path := os.environ.get(PATH_VARIABLE)):
        raise PermanentError(f"Set {PATH_VARIABLE} to the facility file's path.")
    copy = os.environ.get(COPY_VARIABLE)
    return load_facility(Path(path), Path(copy) if copy else None)
