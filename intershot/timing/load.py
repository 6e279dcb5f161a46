"""Where Python starts: `from_facility("facility.toml").select().runs` is a DataFrame."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from django.db import connection

from intershot.facility.load import load_facility
from intershot.ledger.database import open_ledger
from intershot.timing.files.reading import read_file as from_file
from intershot.timing.records import Records

__all__ = ["from_facility", "from_file"]
T = TypeVar("T")


def from_facility(facility_file: Path | str) -> Records:
    """All that the facility's ledger has."""
    facility = load_facility(Path(facility_file))
    open_ledger(facility)
    from intershot.timing.ledger import read_ledger

    records = _in_a_thread(partial(read_ledger, facility))
    return replace(records, stages=partial(_in_a_thread, records.stages))


def _in_a_thread(query: Callable[[], T]) -> T:
    """Django refuses to query from a thread that has an event loop, as a notebook's does."""
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(query).result()
        finally:
            thread.submit(lambda: connection.close())
