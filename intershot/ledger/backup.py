"""Saves the ledger with pg_dump, and loads it into an empty database with pg_restore."""

import os
import subprocess
from pathlib import Path
from typing import IO

from django.db import connection

from connectors.errors import NeedsPersonError, PermanentError
from intershot.facility.model import Facility
from intershot.files import created_once
from intershot.ledger.database import database_password
from intershot.local.postgres import postgres_programs
from intershot.local.programs import installed


def save(facility: Facility, path: Path) -> None:
    """One instant's state, which can be taken during a run day. The file is whole or absent."""
    if path.exists():
        raise PermanentError(f"{path} exists, and a backup replaces nothing; choose another name.")
    try:
        with created_once(path) as file:
            _run(facility, "pg_dump", "--format=custom", stdout=file)
    except OSError as error:
        raise PermanentError(f"{path} cannot be written: {error.strerror}.") from None


def load(facility: Facility, path: Path) -> None:
    """All of it or none."""
    if connection.introspection.table_names():
        database = facility.database
        remedy = (
            f"Move {facility.home / 'postgres'} aside."
            if database.embedded
            else "Rename it, and create an empty one in its place."
        )
        raise NeedsPersonError(
            f"The database {database.name} has tables, and a restore replaces none", remedy
        )
    _run(facility, "pg_restore", "--single-transaction", "--no-owner", "--no-privileges", path.absolute())


def _run(facility: Facility, program: str, *options: str | Path, stdout: IO[bytes] | None = None) -> None:
    database = facility.database
    found = (
        postgres_programs(facility.home / "postgres") / program if database.embedded else installed(program)
    )
    if not found:
        raise NeedsPersonError(f"{program} is not installed", "Install the server's version of its client.")
    host, port = database.address
    login = [f"--host={host}", f"--port={port}", f"--username={database.user}", f"--dbname={database.name}"]
    done = subprocess.run(
        [found, *login, "--no-password", *options],
        env=os.environ | {"PGPASSWORD": database_password(facility), "PGSSLMODE": database.sslmode},
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
    )
    if done.returncode:
        raise PermanentError(done.stderr.strip())
