"""`python -m webapp` serves the pages and the API. Its commands are those of `intershot web`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from django.core.management import call_command
from django.http import Http404

from connectors.errors import IntershotError, PermanentError
from intershot.cli.common import DEFAULT_FACILITY, FacilityOption, JsonOption, ledger_of, print_json, who
from intershot.facility.load import PATH_VARIABLE, current_facility
from intershot.facility.model import Facility
from intershot.ledger.database import open_ledger
from intershot.ledger.schema import migrate
from webapp.inputs import read

Name = Annotated[str, typer.Argument(metavar="NAME")]
_ROLES = "viewer, physicist, operator or admin"

app = typer.Typer(
    help="Accounts and tokens for the web application.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
def add_user(
    name: Name,
    role: Annotated[str, typer.Option(help=f"{_ROLES}.")] = "viewer",
    facility_file: FacilityOption = DEFAULT_FACILITY,
) -> None:
    """Add a local account. The password is asked for, or read from stdin."""
    with _opened(facility_file):
        from webapp.access.accounts import NewAccount, add_account

        add_account(read(NewAccount, {"name": name, "role": role, "password": _password()}), who())
    print(f"Added {name}, with the role {role}.")


@app.command()
def change_user(
    name: Name,
    role: Annotated[str | None, typer.Option(help=f"{_ROLES}; none shuts the person out.")] = None,
    password: Annotated[bool, typer.Option("--password", help="Ask for a new password.")] = False,
    facility_file: FacilityOption = DEFAULT_FACILITY,
) -> None:
    """Give an account another role or password."""
    if not (role or password):
        raise typer.BadParameter("give --role, --password or both")
    with _opened(facility_file):
        from webapp.access.accounts import AccountChange, change_account

        change = read(AccountChange, {"role": role, "password": _password() if password else None})
        change_account(name, change, who())
    print(f"Changed the account {name}.")


@app.command()
def add_token(
    name: Name,
    role: Annotated[str, typer.Option(help=f"wall, {_ROLES}.")] = "viewer",
    days: Annotated[int | None, typer.Option(help="How long it lasts; by default for good.")] = None,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Print a new API token, or for the role wall, a link for a wall screen."""
    with _opened(facility_file) as facility:
        from webapp.access.callers import Caller
        from webapp.access.roles import Role
        from webapp.access.tokens import NewToken, make_token, wall_link

        new = read(NewToken, {"name": name, "role": role, "days": days})
        _, secret = make_token(new, Caller(who(), Role.ADMIN))
        link = wall_link(facility, secret) if role == "wall" else None
        if as_json:
            print_json({"token": secret, "link": link})
        else:
            print(link or secret)


@app.command()
def check(facility_file: FacilityOption = DEFAULT_FACILITY) -> None:
    """Run Django's deployment checks; status 1 at any warning."""
    from django.core.management.base import SystemCheckError

    _set_up(facility_file)
    try:
        call_command("check", deploy=True, fail_level="WARNING")
    except SystemCheckError as error:
        raise PermanentError(str(error)) from None


def _set_up(facility_file: Path) -> None:
    os.environ[PATH_VARIABLE] = str(facility_file)
    open_ledger(current_facility(), "webapp.settings")


@contextmanager
def _opened(facility_file: Path) -> Iterator[Facility]:
    _set_up(facility_file)
    with ledger_of(facility_file) as facility:
        migrate()
        yield facility


def _password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    if password := sys.stdin.readline().rstrip("\r\n"):
        return password
    raise PermanentError("No password came on stdin.")


def _serve() -> None:
    open_ledger(current_facility(), "webapp.settings")
    migrate()
    from webapp.server import serve

    serve(current_facility())


def main() -> None:
    try:
        if sys.argv[1:]:
            app(prog_name="intershot web")
        else:
            _serve()
    except (IntershotError, Http404) as error:
        sys.exit(f"intershot: {error}")
