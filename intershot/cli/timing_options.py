"""The options that say which runs a timing command is about. Four commands share them."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from intershot.cli.common import DEFAULT_FACILITY, FacilityOption, ledger_of

if TYPE_CHECKING:
    from intershot.timing.records import Records
    from intershot.timing.selection import Selection


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


Zone = Annotated[str | None, _option("ZONE", "That of a file's times, such as America/Los_Angeles.")]
Decimal = Annotated[
    str | None, _option("point|comma", "A file's decimal mark, if its numbers leave it open.")
]
Dates = Annotated[str | None, _option("dmy|mdy", "The order of a file's dates, if they leave it open.")]


@dataclass
class Scope:
    file: Annotated[Path | None, _option("PATH", "Analyse this CSV or Parquet file, with no database.")] = (
        None
    )
    cycle: Annotated[float | None, _option("SECONDS", "By default the facility's; for a file, 1200.")] = None
    since: Annotated[str | None, _option("DAY", "The first day, such as 2027-03-01.")] = None
    until: Annotated[str | None, _option("DAY", "The last day.")] = None
    shots: Annotated[str | None, _option("LIST", "Shots and ranges, such as 186610,186612-186620.")] = None
    campaign: Annotated[str | None, _option("NAME", "Only this campaign.")] = None
    analysis: Annotated[
        str | None, typer.Option("--analysis", "-a", metavar="NAME", help="Only this one.")
    ] = None
    site: Annotated[str | None, _option("NAME", "Only runs that ended on this site.")] = None
    version: Annotated[int | None, _option("N", "Only this version of the settings.")] = None
    circuit: Annotated[str | None, _option("STATE", "up, best_effort, late, refused, failed or none.")] = None
    kind: Annotated[str | None, _option("NAME", "live (the default), rerun, shadow or skipped.")] = None
    simulated: Annotated[
        bool | None, typer.Option("--simulated/--real", help="Only such shots.", show_default=False)
    ] = None
    time_zone: Zone = None
    decimal: Decimal = None
    dates: Dates = None
    facility_file: FacilityOption = DEFAULT_FACILITY

    @cached_property
    def selection(self) -> "Selection":
        from intershot.timing.selection import Selection

        same_name = {name: getattr(self, name) for name in Selection.model_fields if name != "cycle_s"}
        return Selection.asked(cycle_s=self.cycle, **same_name)

    @contextmanager
    def opened(self) -> Iterator[tuple[str, "Records"]]:
        """Gives the name of the file or the facility, and the records to select from."""
        if self.file:
            from intershot.timing.files.reading import read_file
            from intershot.timing.files.values import Conventions

            conventions = Conventions.asked(zone=self.time_zone, decimal=self.decimal, dates=self.dates)
            yield self.file.name, read_file(self.file, conventions)
            return
        with ledger_of(self.facility_file) as facility:
            from intershot.timing.ledger import read_ledger

            yield facility.name, read_ledger(facility, self.selection.since)


def scoped(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of `Scope` as options, in place of the command's first parameter."""
    shared = inspect.signature(Scope).parameters
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def call(**options: Any) -> None:
        command(Scope(**{name: options.pop(name) for name in shared}), **options)

    parameters = [*own, *shared.values()]
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call
