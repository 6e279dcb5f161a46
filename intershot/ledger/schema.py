"""Brings the ledger's tables up to this release."""

from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from connectors.errors import NeedsPersonError
from intershot.ledger.sync import locked


def migrate() -> None:
    with locked("migrations"):
        refuse_newer_ledger()
        call_command("migrate", verbosity=0)


def refuse_newer_ledger() -> None:
    """Django itself passes over migrations that it does not know, and would write to tables it misreads."""
    loader = MigrationLoader(connection)
    known = {
        *loader.disk_migrations,
        *(key for each in loader.replacements.values() for key in each.replaces),
    }
    unknown = [
        key for key in loader.applied_migrations if key[0] in loader.migrated_apps and key not in known
    ]
    if unknown:
        raise NeedsPersonError(
            f"The ledger is newer than this Intershot, which lacks its migration {'.'.join(max(unknown))}",
            "Install the release that last ran here, or restore the backup from before that upgrade.",
        )
