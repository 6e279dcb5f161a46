"""`intershot timing …`"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from connectors.errors import PermanentError
from intershot.cli.common import (
    DEFAULT_FACILITY,
    FacilityOption,
    JsonOption,
    ledger_of,
    print_json,
    print_table,
    who,
)
from intershot.cli.timing_options import Dates, Decimal, Scope, Zone, scoped
from intershot.timing.words import counted

if TYPE_CHECKING:
    from intershot.timing.display.tables import Table

app = typer.Typer(
    help="Where a campaign's seconds went, and whether the next run will make it.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
@scoped
def report(
    scope: Scope,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write one self-contained HTML report.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """What was on time, each stage's time, and the cause of each miss."""
    from intershot.timing.display import tables
    from intershot.timing.summary import summarise

    with scope.opened() as (subject, everything):
        records = everything.select(scope.selection)
    if html:
        from intershot.timing.display.html import report_page

        with _written(html, scope.file) as file:
            file.write(report_page(records, subject, scope.selection).encode())
        if not as_json:
            print(f"Wrote {html}.")
            return
    answer = summarise(records)
    if as_json:
        print_json(answer.model_dump(mode="json"))
        return
    print(*tables.scope(answer))
    _show(tables.overview(answer).on_its_side())
    for name, timing in answer.analyses.items():
        _show(tables.stages(timing), tables.misses(timing), of=f"{name}: ")
    _show(tables.circuits(answer), tables.node_hours(answer))


@app.command()
@scoped
def compare(
    scope: Scope,
    by: Annotated[str, typer.Argument(metavar="BY", help="site, circuit, version, campaign, shot or day.")],
    a: Annotated[str | None, typer.Argument(metavar="[A]", help="The first group.")] = None,
    b: Annotated[str | None, typer.Argument(metavar="[B]", help="The second.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Two groups side by side, with confidence intervals.

    `site nersc pppl`, `version 3 4` and `campaign 2026 2027` name both groups. `circuit` is best effort
    against a circuit, on each path. `shot 186610` and `day 2027-03-01` are before against from then on.
    """
    from intershot.timing import comparison
    from intershot.timing.display.tables import side_by_side
    from intershot.timing.selection import Groups

    groups = Groups.asked(by=by, a=a, b=b)
    with scope.opened() as (_, everything):
        comparisons = comparison.compare(everything.select(scope.selection), groups)
    if as_json:
        print_json({"comparisons": [each.model_dump(mode="json") for each in comparisons]})
        return
    for each in comparisons:
        _show(side_by_side(each))
        print(each.finding)
    if not comparisons:
        print("No run is in either group.")


@app.command("what-if")
@scoped
def what_if(
    scope: Scope,
    scale: Annotated[
        list[str] | None, typer.Option(metavar="STAGE=FACTOR", help="Such as compute=1/3. May be repeated.")
    ] = None,
    seconds: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="STAGE=SECONDS", help="Such as overhead=1. May be repeated."),
    ] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="STAGE", help="May be repeated.")] = None,
    at_cycle: Annotated[float | None, typer.Option(metavar="SECONDS", help="Another cycle length.")] = None,
    as_json: JsonOption = False,
) -> None:
    """The same runs with stages scaled, set or removed, or at another cycle length."""
    from intershot.timing import what_if
    from intershot.timing.display.tables import outcomes
    from intershot.timing.selection import Changes

    changes = Changes.typed(
        [*(scale or ()), *(f"{stage}=0" for stage in remove or ())], seconds or (), at_cycle
    )
    with scope.opened() as (_, everything):
        answer = what_if.what_if(everything.select(scope.selection), changes)
    if as_json:
        print_json(answer.model_dump(mode="json"))
    elif answer.analyses:
        _show(outcomes(answer).on_its_side())
    else:
        print("No run matches.")


@app.command()
@scoped
def export(
    scope: Scope,
    target: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="Parquet if it ends in .parquet. By default CSV is printed."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a row for each shot, analysis, attempt and stage, of every kind of run."""
    from intershot.timing.files.writing import format_of, write_rows

    if as_json and not target:
        raise typer.BadParameter("--json needs a FILE to write")
    with scope.opened() as (_, everything):
        records = everything.select(scope.selection, every_kind=True)
        rows = records.rows()
    if not target:
        write_rows(rows, sys.stdout.buffer, "csv")
        return
    with _written(target, scope.file) as file:
        write_rows(rows, file, format_of(target))
    if as_json:
        print_json({"file": str(target), "runs": len(records.runs), "rows": len(rows)})
    else:
        print(f"Wrote {counted(len(rows), 'row')} of {counted(len(records.runs), 'run')} to {target}.")


@app.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Let its values replace those of an earlier import.")
    ] = False,
    time_zone: Zone = None,
    decimal: Decimal = None,
    dates: Dates = None,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Keep an export, or a CSV with the columns shot, analysis, stage and seconds, in the ledger."""
    from intershot.timing.files.reading import read_file
    from intershot.timing.files.values import Conventions

    with ledger_of(facility_file) as facility:
        from intershot.timing.importing import import_records

        conventions = Conventions.asked(
            zone=time_zone or facility.web.time_zone, decimal=decimal, dates=dates
        )
        done = import_records(read_file(file, conventions), who(), file.name, replace)
    if as_json:
        print_json(done.model_dump())
    else:
        print(
            f"Runs added: {done.added:,}. Replaced: {done.replaced:,}. "
            f"Already in the ledger: {done.unchanged + done.own:,}."
        )


@app.command()
def forecast(
    analyses: Annotated[
        list[str] | None, typer.Argument(metavar="[ANALYSES]", help="By default all.")
    ] = None,
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A TOML file of settings to change, for the forecast.")
    ] = None,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """How long the next run will take on each of its sites, and whether it will be in time."""
    with ledger_of(facility_file) as facility:
        from intershot.facility.load import read_tables
        from intershot.timing.outlook import next_run

        changes = read_tables(settings) if settings else None
        found = {name: next_run(facility, name, changes) for name in analyses or facility.analyses}
    if as_json:
        print_json(
            {"analyses": {name: [each.model_dump() for each in sites] for name, sites in found.items()}}
        )
    else:
        rows = ((name, each.site, each.text) for name, sites in found.items() for each in sites)
        print_table(("analysis", "site", "forecast"), rows)


def _show(*tables: "Table", of: str = "") -> None:
    for table in tables:
        if table.rows:
            print(f"\n{of}{table.title}")
            print_table(table.headings, table.rows)


@contextmanager
def _written(path: Path, source: Path | None) -> Iterator[BinaryIO]:
    if source and path.exists() and path.samefile(source):
        raise PermanentError(f"{path} is the file that is being read; write to another.")
    try:
        with path.open("wb") as file:
            yield file
    except OSError as error:
        raise PermanentError(f"{path} cannot be written: {error.strerror or error}.") from None
