"""Options and output that the commands share."""

import getpass
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from connectors.errors import NeedsPersonError

if TYPE_CHECKING:
    from intershot.facility.model import Facility

FacilityOption = Annotated[
    Path, typer.Option("--facility", envvar="INTERSHOT_FACILITY", metavar="FILE", help="The facility file.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DEFAULT_FACILITY = Path("facility.toml")


@contextmanager
def ledger_of(facility_file: Path) -> Iterator["Facility"]:
    """Open the facility's ledger, so that models can be imported inside."""
    from django.db import ProgrammingError

    from intershot.facility.load import load_facility
    from intershot.ledger.database import open_ledger
    from intershot.ledger.sync import LEDGER_DOWN

    facility = load_facility(facility_file)
    open_ledger(facility)
    try:
        yield facility
    except (*LEDGER_DOWN, ProgrammingError) as error:
        cause = f"The ledger cannot be read: {str(error).splitlines()[0]}"
        raise NeedsPersonError(cause, "Is `intershot up` running, with this facility file?") from None


def who() -> str:
    return getpass.getuser()


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold", no_wrap=heading != headings[-1])
    for row in rows:
        table.add_row(*(Text("" if cell is None else str(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 10_000
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))
