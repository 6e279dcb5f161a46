"""A real PostgreSQL for the ledger's tests, started when the first of them needs it."""

import pytest
from django.conf import settings

from intershot.local.ports import free_port
from intershot.local.postgres import LocalPostgres


@pytest.fixture(scope="session")
def django_db_modify_db_settings(tmp_path_factory):
    port = free_port()
    with LocalPostgres(tmp_path_factory.mktemp("postgres"), port, "tests", "tests") as postgres:
        postgres.provide("intershot")
        settings.DATABASES["default"].update(HOST="127.0.0.1", PORT=port, USER="tests", PASSWORD="tests")
        yield
