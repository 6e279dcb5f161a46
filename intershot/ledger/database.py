"""Points Django at a facility's ledger. Call `open_ledger` before importing any model."""

import os
from functools import partial
from typing import Any

import django
import psycopg
from django.apps import apps
from django.conf import settings

from connectors.errors import NeedsPersonError
from intershot.facility.model import Facility
from intershot.files import generated_secret


def database_password(facility: Facility) -> str:
    if facility.database.embedded:
        return generated_secret(facility.home, "database")
    return facility.database.password.read() if facility.database.password else ""


class _Password:
    """psycopg turns each parameter into text as it connects, so every connection has the latest password."""

    def __init__(self, facility: Facility) -> None:
        self._read = partial(database_password, facility)

    def __str__(self) -> str:
        try:
            return self._read()
        except NeedsPersonError as fault:  # As any other failure to connect, it is waited out.
            raise psycopg.OperationalError(str(fault)) from fault


def login(facility: Facility) -> dict[str, Any]:
    """The facility's database under the keys of Django's `DATABASES`."""
    database = facility.database
    host, port = database.address
    password = _Password(facility)
    return {"HOST": host, "PORT": port, "NAME": database.name, "USER": database.user, "PASSWORD": password}


def open_ledger(facility: Facility, settings_module: str = "intershot.ledger.settings") -> None:
    """No connection is made before the first query, so a process may still fork."""
    if apps.ready:
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = settings_module
    database: dict[str, Any] = settings.DATABASES["default"]
    database.update(login(facility))
    database["OPTIONS"]["sslmode"] = facility.database.sslmode
    django.setup()
