"""Intershot on one machine, or some of its parts: what `intershot up` runs."""

import logging
import os
import re
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from django.db import ProgrammingError, connection
from django.utils import timezone

from connectors.errors import NeedsPersonError, PermanentError
from intershot.facility.load import COPY_VARIABLE, PATH_VARIABLE, load_facility
from intershot.files import keep_as, sole_use
from intershot.ledger.database import open_ledger
from intershot.ledger.schema import migrate
from intershot.ledger.sync import LEDGER_DOWN, locked
from intershot.local.airflow import LocalAirflow
from intershot.local.parts import DAEMONS, WORKER, chosen_parts
from intershot.local.ports import is_listening
from intershot.local.postgres import embedded_postgres
from intershot.local.process import Service, bury_orphans, stop_together
from intershot.local.web import LocalWeb

log = logging.getLogger(__name__)
_RESTART_EVERY_S = 2
_SIGN_IN_EVERY_S = 60


class System:
    """Entering starts each part and waits until it is ready; leaving stops them all.

    Machines may share the home. Each then runs some `parts`, under a `name` that is by default its own.
    """

    def __init__(self, facility_file: Path, parts: Sequence[str] = (), name: str | None = None) -> None:
        self._file = facility_file.absolute()
        self.facility = load_facility(self._file)
        self._parts = chosen_parts(self.facility, parts)
        self._name = name or socket.gethostname()
        if not re.fullmatch(r"\w[\w.-]{0,99}", self._name):
            raise PermanentError(f"{self._name!r} cannot name a machine: use letters, digits and ._-")
        self._logs = self.facility.home / "logs" / (self._name if parts or name else "")
        self.services: list[Service] = []
        self._airflow: LocalAirflow | None = None
        self._restarted_at, self._sign_in_at = 0.0, 0.0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._take_home(stack)
            self._check_ports()
            self._start_database(stack)
            on_database: list[Service] = []
            stack.callback(stop_together, on_database)
            self._start_services(on_database)
            self.services += on_database
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def tend(self) -> None:
        """Call it every so often, from the thread that entered. A full disk must not stop it."""
        bury_orphans()
        for service in self.services:
            if not service.alive and time.monotonic() > self._restarted_at + _RESTART_EVERY_S:
                log.warning("%s has died (see %s); starting it again", service.name, service.log)
                service.restart()
                self._restarted_at = time.monotonic()
            with suppress(OSError):
                service.rotate_log(self.facility.retention.log_mb * 10**6)
        with suppress(OSError, NeedsPersonError):
            if self._airflow:
                self._airflow.pass_on_passwords()
            self._sign_in()

    def _sign_in(self) -> None:
        from intershot.ledger.workers import sign_in

        if WORKER in self._parts and time.monotonic() >= self._sign_in_at:
            self._sign_in_at = time.monotonic() + _SIGN_IN_EVERY_S
            with suppress(*LEDGER_DOWN):
                sign_in(self.facility, self._name)
            connection.close()

    def _take_home(self, stack: ExitStack) -> None:
        home = self.facility.home
        home.mkdir(parents=True, exist_ok=True)
        for private in ("secrets", "spool", "logs", "airflow"):
            (home / private).mkdir(mode=0o700, exist_ok=True)
        for part in self._parts:
            holder = "" if part == "database" else f".{self._name}"  # Only one machine may open its files.
            stack.enter_context(sole_use(home / f".{part}{holder}.lock"))
        copy = home / "secrets" / f"running-{self._name}-{self._parts[0]}.toml"
        keep_as(copy, self._file.read_bytes())
        self.environment = {**os.environ, PATH_VARIABLE: str(self._file), COPY_VARIABLE: str(copy)}

    def _check_ports(self) -> None:
        facility = self.facility
        for part, key, port in (
            ("web", "web.port", facility.web.port),
            ("database", "database.port", facility.database.address[1]),
            ("airflow-api-server", "airflow.port", facility.airflow.port),
        ):
            if part in self._parts and is_listening(port):
                raise NeedsPersonError(
                    f"Port {port} is in use", f"Stop what listens there, or choose another {key}."
                )

    def _start_database(self, stack: ExitStack) -> None:
        facility = self.facility
        if "database" in self._parts:
            log.info("starting PostgreSQL")
            self.services.append(stack.enter_context(embedded_postgres(facility)))
        open_ledger(facility)
        from intershot.ledger.versions import adopt_facility_file

        try:
            migrate()
        except (*LEDGER_DOWN, ProgrammingError) as error:
            database = facility.database
            remedy = f"Check the [database] table, and that {database.user} owns a database {database.name}."
            raise NeedsPersonError(
                f"The ledger cannot be opened: {str(error).splitlines()[0]}",
                "Start `intershot up database` first." if database.embedded else remedy,
            ) from None
        adopt_facility_file(facility)

    def _start_services(self, started: list[Service]) -> None:
        if "web" in self._parts:
            self.web = LocalWeb(self.facility, self.environment)
            started.append(self.web)
        if of_airflow := [part for part in self._parts if part.startswith("airflow-")]:
            log.info("starting Airflow")
            self._airflow = LocalAirflow(self.facility, self.environment)
            with locked("airflow's migrations"):
                self._airflow.migrate()
            started += self._airflow.start(of_airflow, self._logs, self._name)
            self._airflow.wait()
        from intershot.ledger.models import Health

        fresh = Health.objects.filter(seen_at__gte=timezone.now())
        daemons = {name: self._daemon(name) for name in DAEMONS if name in self._parts}
        started += daemons.values()
        if self._airflow:
            self._airflow.warm_up()
        for name, daemon in daemons.items():
            daemon.wait_until(fresh.filter(part=name).exists)
        if "web" in self._parts:
            self.web.wait()
        self._sign_in()

    def _daemon(self, name: str) -> Service:
        log.info("starting the %s", name)
        command = [sys.executable, "-m", f"intershot.{name}"]
        return Service(f"The {name}", command, self._logs / f"{name}.log", self.environment)
