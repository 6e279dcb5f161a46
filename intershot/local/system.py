"""All of Intershot on one machine: what `intershot up` runs."""

import logging
import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from django.core.management import call_command
from django.utils import timezone

from connectors.errors import NeedsPersonError
from intershot.facility.load import COPY_VARIABLE, PATH_VARIABLE, load_facility
from intershot.files import sole_use
from intershot.ledger.database import login, open_ledger
from intershot.local.airflow import LocalAirflow, database_name
from intershot.local.postgres import LocalPostgres
from intershot.local.process import Service, bury_orphans, is_listening, stop_together
from intershot.local.web import LocalWeb

log = logging.getLogger(__name__)
_RESTART_EVERY_S = 2


class System:
    """Entering starts every service and waits until each is ready; leaving stops them all."""

    def __init__(self, facility_file: Path) -> None:
        self._file = facility_file.absolute()
        self.facility = load_facility(self._file)
        self.services: list[Service] = []
        self._restarted_at = 0.0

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

    def restart_dead(self) -> None:
        """Call it every so often, from the thread that entered."""
        bury_orphans()
        for service in self.services:
            if not service.alive and time.monotonic() > self._restarted_at + _RESTART_EVERY_S:
                log.warning("%s has died (see %s); starting it again", service.name, service.log)
                service.restart()
                self._restarted_at = time.monotonic()

    def _take_home(self, stack: ExitStack) -> None:
        home = self.facility.home
        home.mkdir(parents=True, exist_ok=True)
        for private in ("secrets", "spool", "logs", "airflow"):
            (home / private).mkdir(mode=0o700, exist_ok=True)
        stack.enter_context(sole_use(home / "lock"))
        copy = home / "secrets" / "running.toml"
        copy.write_bytes(self._file.read_bytes())
        self.environment = {**os.environ, PATH_VARIABLE: str(self._file), COPY_VARIABLE: str(copy)}

    def _check_ports(self) -> None:
        facility = self.facility
        ports = {"web.port": facility.web.port}
        if facility.database.embedded:
            ports["database.port"] = facility.database.address[1]
        if facility.airflow.embedded:
            ports["airflow.port"] = facility.airflow.port
        for key, port in ports.items():
            if is_listening(port):
                raise NeedsPersonError(
                    f"Port {port} is in use", f"Stop what listens there, or choose another {key}."
                )

    def _start_database(self, stack: ExitStack) -> None:
        facility = self.facility
        if facility.database.embedded:
            log.info("starting PostgreSQL")
            keys = login(facility)
            postgres = stack.enter_context(
                LocalPostgres(facility.home, keys["PORT"], keys["USER"], keys["PASSWORD"])
            )
            postgres.provide(facility.database.name, database_name(facility))
            self.services.append(postgres)
        open_ledger(facility)
        from intershot.ledger.sync import locked
        from intershot.ledger.versions import adopt_facility_file

        with locked("migrations"):
            call_command("migrate", verbosity=0)
        adopt_facility_file(facility)

    def _start_services(self, started: list[Service]) -> None:
        facility = self.facility
        self.web = LocalWeb(facility, self.environment)
        started.append(self.web)
        if facility.airflow.embedded:
            log.info("starting Airflow")
            airflow = LocalAirflow(facility, self.environment)
            airflow.migrate()
            started += airflow.start()
            airflow.wait()
        log.info("starting the listener and the dispatcher")
        daemons = {name: self._daemon(name) for name in ("listener", "dispatcher")}
        started += daemons.values()
        from intershot.ledger.models import Health

        fresh = Health.objects.filter(seen_at__gte=timezone.now())
        for name, daemon in daemons.items():
            daemon.wait_until(fresh.filter(part=name).exists)
        self.web.wait()

    def _daemon(self, name: str) -> Service:
        command = [sys.executable, "-m", f"intershot.{name}"]
        return Service(f"The {name}", command, self.facility.home / "logs" / f"{name}.log", self.environment)
