"""`intershot backup`, `intershot restore` and `intershot airflow`"""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from connectors.errors import IntershotError, NeedsPersonError, PermanentError
from intershot.cli.common import DEFAULT_FACILITY, FacilityOption, JsonOption, ledger_of, print_json, who


def backup(
    file: Annotated[
        Path, typer.Argument(help="A new NAME.dump, or a folder in which to name one by the time.")
    ],
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Save the ledger, while Intershot runs."""
    with ledger_of(facility_file) as facility:
        from django.utils import timezone

        from intershot.ledger.backup import save

        if file.is_dir() or not file.suffix:
            file /= f"ledger-{timezone.now():%Y%m%dT%H%M%SZ}.dump"
        save(facility, file)
    if as_json:
        print_json({"backup": str(file.absolute())})
    else:
        print(f"Saved the ledger to {file}.")


def restore(
    file: Annotated[
        Path | None,
        typer.Argument(exists=True, dir_okay=False, help="Leave it out if the database is restored already."),
    ] = None,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Load a backup into an empty database, and add the results that MDSplus has gained since.

    Stop Intershot first.
    """
    from intershot.files import sole_use
    from intershot.local.postgres import embedded_postgres
    from intershot.mdsplus import Servers

    with ledger_of(facility_file) as facility, ExitStack() as stack:
        from intershot.ledger.adoption import adopt_results
        from intershot.ledger.backup import load
        from intershot.ledger.leading import has_leaders
        from intershot.ledger.models import Audit
        from intershot.ledger.schema import migrate

        with Servers(facility.mdsplus) as servers:  # Half a restore would be worse than none.
            servers.results.connect()
        if facility.database.embedded:
            (facility.home / "secrets").mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(sole_use(facility.home / ".database.lock"))
            stack.enter_context(embedded_postgres(facility))
        if has_leaders():
            raise NeedsPersonError("Intershot is running on this ledger", "Stop it on every machine.")
        if file:
            load(facility, file)
        migrate()
        try:
            found = adopt_results(facility)
        except IntershotError as fault:
            remedy = "The backup is loaded. Before starting Intershot, run `intershot restore` with no file."
            raise NeedsPersonError(str(fault), remedy) from fault
        Audit.objects.create(who=who(), action="restore", subject=f"{len(found)} later results")
    if as_json:
        print_json({"found": [run.log_fields for run in found]})
    else:
        print(f"The ledger is restored, with {len(found)} later results from MDSplus.")


def airflow(
    arguments: Annotated[list[str], typer.Argument(help="Airflow's own, after `--`.")],
    facility_file: FacilityOption = DEFAULT_FACILITY,
) -> None:
    """Run a command of the embedded Airflow, such as `-- users list`."""
    from intershot.facility.load import PATH_VARIABLE, load_facility
    from intershot.local.airflow import AIRFLOW, LocalAirflow

    facility = load_facility(facility_file)
    if not facility.airflow.embedded:
        raise PermanentError("airflow.url names the facility's own Airflow; use its own command.")
    embedded = LocalAirflow(facility, {**os.environ, PATH_VARIABLE: str(facility_file.absolute())})
    os.execve(AIRFLOW[0], [*AIRFLOW, *arguments], embedded.environment)
