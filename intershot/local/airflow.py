"""The embedded Airflow: its API server, scheduler, DAG processor and Celery worker, on loopback."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from importlib.metadata import distributions
from pathlib import Path

import httpx
import psycopg

from connectors.config import without_secrets
from connectors.errors import IntershotError, NeedsPersonError, PermanentError
from intershot.dispatcher.airflow import AirflowApi, airflow_password
from intershot.facility.model import Facility
from intershot.files import keep_as
from intershot.ledger.database import database_password
from intershot.local.airflow_settings import (
    airflow_environment,
    airflow_home,
    database_name,
    database_url,
    scheduler_environment,
)
from intershot.local.parts import AIRFLOW_CORE, WORKER
from intershot.local.ports import is_listening
from intershot.local.process import Service, die_with_parent

AIRFLOW = (sys.executable, "-m", "airflow")
_HISTORY = "dag_run,task_instance,task_instance_history,log,job,callback,dag_version,celery_taskmeta"


class LocalAirflow:
    def __init__(self, facility: Facility, environment: Mapping[str, str]) -> None:
        self._facility = facility
        self._home = airflow_home(facility)
        self.environment = airflow_environment(facility, environment)

    def pass_on_passwords(self) -> None:
        """Airflow reads these files at each use, so calling this again replaces a password."""
        escaped = database_password(self._facility).replace("\\", "\\\\").replace(":", "\\:")
        keep_as(self._home / "pgpass", f"*:*:*:*:{escaped}\n".encode())
        if not self._facility.airflow.public_url:
            passwords = {self._facility.airflow.user: airflow_password(self._facility)}
            keep_as(self._home / "passwords.json", json.dumps(passwords).encode())

    def migrate(self) -> None:
        """Bring Airflow's database up to date, if it is not: the command takes seconds either way."""
        airflow = self._facility.airflow
        core, fab, celery = (_version(name) for name in ("core", "providers-fab", "providers-celery"))
        for key, extra, version in (("public_url", "fab", fab), ("redis", "celery", celery)):
            if getattr(airflow, key) and not version:
                raise NeedsPersonError(f"airflow.{key} needs more packages", f"Install intershot[{extra}].")
        self.pass_on_passwords()
        done = self._home / "migrated"
        state = f"{core} {fab} {airflow.user if airflow.public_url else ''}".encode()
        if self._has_tables() and done.exists() and done.read_bytes() == state:
            return
        self._run("set up its database", "db", "migrate")
        if airflow.public_url:
            person = ["--firstname=Intershot", "--lastname=Dispatcher", f"--email={airflow.user}@localhost"]
            create = ["users", "create", f"--username={airflow.user}", "--role=User", *person]
            self._run("make our user", *create, typed=f"{airflow_password(self._facility)}\n" * 2)
        keep_as(done, state)

    def forget(self, before: datetime) -> None:
        options = [f"--clean-before-timestamp={before.isoformat()}", f"--tables={_HISTORY}"]
        self._run("remove its old history", "db", "clean", *options, "--skip-archive", "--yes")

    def _run(self, purpose: str, *arguments: str, typed: str = "") -> None:
        outcome = subprocess.run(
            [*AIRFLOW, *arguments],
            env=self.environment,
            cwd=self._home,
            input=typed,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,  # With a terminal, it would ask there for what we type.
            preexec_fn=die_with_parent,
        )
        if outcome.returncode:
            raise PermanentError(f"Airflow could not {purpose}:\n{without_secrets(outcome.stdout)[-2000:]}")

    def _has_tables(self) -> bool:
        url, password = database_url(self._facility, "postgresql"), database_password(self._facility)
        try:
            with psycopg.connect(url, password=password) as connection:
                return connection.execute("SELECT to_regclass('dag_run')").fetchone() != (None,)
        except psycopg.OperationalError as error:
            name, user = database_name(self._facility), self._facility.database.user
            cause = f"The embedded Airflow cannot open its database: {str(error).splitlines()[0]}"
            raise NeedsPersonError(cause, f"It needs a database {name}, owned by {user}.") from None

    def start(self, parts: Sequence[str], logs: Path, name: str) -> list[Service]:
        """`name` tells this machine's worker from the others."""
        worker = [f"--celery-hostname={name}", f"--pid={logs / 'worker.pid'}", "--without-mingle"]
        commands = {
            "airflow-api-server": ["api-server", "--proxy-headers"],
            "airflow-dag-processor": ["dag-processor"],
            "airflow-scheduler": ["scheduler", "--skip-serve-logs"],
            WORKER: ["celery", "worker", "--skip-serve-logs", *worker],
        }
        self._services = {
            part: Service(
                part.replace("airflow-", "Airflow's "),
                [*AIRFLOW, *commands[part]],
                logs / f"{part}.log",
                self.environment
                | (scheduler_environment(self._facility) if part == "airflow-scheduler" else {}),
                grace_s=2,
            )
            for part in parts
        }
        return list(self._services.values())

    def wait(self) -> None:
        """Until it would run our DAGs, if that rests on nothing that others start."""
        airflow, services = self._facility.airflow, self._services.values()
        if worker := self._services.get(WORKER):
            worker.wait_until(lambda: " ready." in worker.said(), every_s=0.3)
        if not (server := self._services.get("airflow-api-server")):
            return
        server.wait_until(partial(is_listening, airflow.port))
        if set(AIRFLOW_CORE) <= set(self._services) and not airflow.public_url:
            with AirflowApi(self._facility) as api:
                server.wait_until(lambda: _passes(api) or not all(s.alive for s in services), every_s=0.3)
        for service in services:
            service.wait_until(partial(getattr, service, "alive"))

    def warm_up(self) -> None:
        """Without this the first task waits four seconds for the execution API to load."""
        if "airflow-api-server" in self._services:
            port = self._facility.airflow.port
            httpx.get(f"http://127.0.0.1:{port}/execution/health", timeout=120, trust_env=False)


def _version(package: str) -> str | None:
    return next((found.version for found in distributions(name=f"apache-airflow-{package}")), None)


def _passes(api: AirflowApi) -> bool:
    try:
        api.check()
    except IntershotError:
        return False
    return True
