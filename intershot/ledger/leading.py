"""Of several listeners or dispatchers, one at a time does the work that cannot be shared."""

import logging
from collections.abc import Callable
from contextlib import suppress
from threading import Event as Flag

from django.db import connection

from intershot.ledger.sync import LEDGER_DOWN

log = logging.getLogger(__name__)
_ASK_EVERY_S = 0.5


def as_leader(role: str, work: Callable[[], None], stop: Flag) -> None:
    """Stand by until no other process has `role`, then do `work`.

    The lead is a lock of this thread's connection. If that breaks, so does the work's next query.
    """
    while not _ask("pg_try_advisory_lock", role):
        if stop.wait(_ASK_EVERY_S):
            return
    log.info("leading as %s", role)
    try:
        work()
    finally:
        with suppress(*LEDGER_DOWN):
            _ask("pg_advisory_unlock", role)


def has_leaders() -> bool:
    """Whether a listener or a dispatcher is at work on this ledger."""
    return not all(_ask("pg_try_advisory_xact_lock", role) for role in ("listener", "retention"))


def _ask(function: str, role: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(hashtextextended(%s, 0))", [f"leader {role}"])
        return bool(cursor.fetchone() == (True,))
