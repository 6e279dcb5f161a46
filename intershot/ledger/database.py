"""Points Django at a facility's ledger. Call `open_ledger` before importing any model."""

import os
from typing import Any

import django
from django.apps import apps
from django.conf import settings

from intershot.facility.model import Facility
from intershot.files import generated_secret


def login(facility: Facility) -> dict[str, Any]:
    """The facility's database under the keys of Django's `DATABASES`."""
    database = facility.database
    host, port = database.address
    if database.embedded:
        password = generated_secret(facility.home, "database")
    else:
        password = database.password.read() if database.password else ""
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
