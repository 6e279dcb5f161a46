"""The embedded PostgreSQL, on loopback and behind a password."""

import os
import pwd
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

from connectors.errors import PermanentError
from intershot.facility.model import Facility
from intershot.ledger.database import database_password
from intershot.local.airflow_settings import database_name
from intershot.local.process import Service
from intershot.local.programs import cache_folder, from_conda_forge, installed

_OLDEST = 14  # Django 5.2 and Airflow 3.3 support nothing older.
_CONDA_VERSION = "17"


class LocalPostgres(Service):
    def __init__(self, home: Path, port: int, user: str, password: str) -> None:
        data = home / "postgres"
        self._login = make_conninfo(
            host="127.0.0.1", port=port, user=user, password=password, dbname="postgres"
        )
        programs = postgres_programs(data)
        if not data.exists():
            _create_cluster(programs, data, user, password)
        options = [
            f"--port={port}",
            "--listen_addresses=127.0.0.1",
            "--unix_socket_directories=",
            "--max_connections=400",
        ]
        command: list[str | Path] = [
            *_unprivileged(data, programs),
            programs / "postgres",
            "-D",
            data,
            *options,
        ]
        # SIGINT is PostgreSQL's fast shutdown; SIGTERM would wait for every client.
        super().__init__("PostgreSQL", command, home / "logs" / "postgres.log", stop_signal=signal.SIGINT)

    def provide(self, *databases: str) -> None:
        """Wait until the server answers, and create those of `databases` that it lacks."""
        self.wait_until(self._answers)
        with psycopg.connect(self._login, autocommit=True) as connection:
            present = {name for (name,) in connection.execute("SELECT datname FROM pg_database")}
            for name in set(databases) - present:
                connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))

    def _answers(self) -> bool:
        try:
            psycopg.connect(self._login, connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True


@contextmanager
def embedded_postgres(facility: Facility) -> Iterator[LocalPostgres]:
    database = facility.database
    with LocalPostgres(
        facility.home, database.address[1], database.user, database_password(facility)
    ) as server:
        server.provide(database.name, database_name(facility))
        yield server


def postgres_programs(data: Path) -> Path:
    """The folder of PostgreSQL's programs. A cluster opens only with the major version that made it."""
    made_by = (data / "PG_VERSION").read_text().strip() if data.exists() else None
    on_path = installed("initdb")
    folders = [on_path.resolve().parent] if on_path else []
    folders += sorted(
        [*Path("/usr/lib/postgresql").glob("*/bin"), *Path("/usr").glob("pgsql-*/bin")], reverse=True
    )
    for folder in folders:
        if (folder / "postgres").exists():
            version = (
                subprocess.check_output([folder / "postgres", "--version"], text=True)
                .split()[2]
                .split(".")[0]
            )
            if version == made_by or (made_by is None and version.isdigit() and int(version) >= _OLDEST):
                return folder
    version = made_by or _CONDA_VERSION
    return from_conda_forge(
        "postgres", f"postgresql {version}.*", cache_folder() / f"postgresql-{version}"
    ).parent


def _create_cluster(programs: Path, data: Path, user: str, password: str) -> None:
    unfinished = data.with_suffix(".new")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir(mode=0o700, parents=True)
    password_file = data.with_suffix(".password")
    password_file.touch(mode=0o600)
    password_file.write_text(password)
    if os.geteuid() == 0:
        for path in (unfinished, password_file):
            shutil.chown(path, "nobody")
    options = [
        f"--username={user}",
        f"--pwfile={password_file}",
        "--auth=scram-sha-256",
        "--encoding=UTF8",
        "--locale=C",
    ]
    done = subprocess.run(
        [*_unprivileged(data, programs), programs / "initdb", "-D", unfinished, *options],
        capture_output=True,
        text=True,
        cwd="/",
    )
    password_file.unlink()
    if done.returncode:
        raise PermanentError(f"PostgreSQL's initdb failed: {done.stderr.strip()}")
    unfinished.rename(data)


def _unprivileged(data: Path, programs: Path) -> list[str]:
    """PostgreSQL refuses to run as root, and we add no account, so root runs it as `nobody`."""
    if os.geteuid() != 0:
        return []
    nobody = pwd.getpwnam("nobody")
    command = [
        "setpriv",
        f"--reuid={nobody.pw_uid}",
        f"--regid={nobody.pw_gid}",
        "--clear-groups",
        "--pdeathsig=keep",
    ]
    if not all(folder.stat().st_mode & 0o001 for folder in (*data.parents, *programs.parents)):
        # Its files lie under a folder that `nobody` may not enter, such as /root.
        command += [
            "--inh-caps=+dac_override",
            "--ambient-caps=+dac_override",
            "--securebits=+no_setuid_fixup",
        ]
    return command
