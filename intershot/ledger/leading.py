"""Of several listeners or dispatchers, one at a time does the work that cannot be shared."""

import logging
from collections.abc import Callable
from threading import Event as Flag

from intershot.ledger.sync import try_lock, unlock

log = logging.getLogger(__name__)
_ASK_EVERY_S = 0.5


def as_leader(role: str, work: Callable[[], None], stop: Flag) -> None:
    """Stand by until no other process has `role`, then do `work`.

    The lead is a lock of this thread's connection. If that breaks, so does the work's next query.
    """
    while not try_lock(_lead(role)):
        if stop.wait(_ASK_EVERY_S):
            return
    log.info("leading as %s", role)
    try:
        work()
    finally:
        unlock(_lead(role))


def has_leaders() -> bool:
    """Whether a listener or a dispatcher is at work on this ledger."""
    for lock in map(_lead, ("listener", "retention")):
        if not try_lock(lock):
            return True
        unlock(lock)
    return False


def _lead(role: str) -> str:
    return f"leader {role}"
