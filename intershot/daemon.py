"""What the listener and the dispatcher share: loops that outlive any fault, each in a thread."""

import logging
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from threading import Event as Flag
from threading import Thread

from django.db import connection

from connectors.errors import IntershotError
from intershot.facility.load import current_facility
from intershot.facility.model import Facility
from intershot.ledger.database import open_ledger
from intershot.ledger.sync import LEDGER_DOWN
from intershot.logs import log_as_json

log = logging.getLogger(__name__)

Loops = Mapping[str, Callable[[], None]]
"""By the name of the part whose health it stands for, a function to call again whenever it ends."""


def start_process() -> tuple[Facility, Flag]:
    """Set up a daemon's process. Gives its facility, and a flag that SIGTERM and Ctrl-C set."""
    log_as_json()
    facility = current_facility()
    open_ledger(facility)
    stop = Flag()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return facility, stop


def run_loops(loops: Loops, stop: Flag) -> None:
    """Return soon after `stop` is set. Whatever is cut short then is taken up again from the ledger."""
    threads = [Thread(target=_keep, args=(*loop, stop), name=loop[0], daemon=True) for loop in loops.items()]
    for thread in threads:
        thread.start()
    stop.wait()
    deadline = time.monotonic() + 3
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))


def _keep(part: str, loop: Callable[[], None], stop: Flag) -> None:
    from intershot.ledger.health import report

    while not stop.is_set():
        try:
            loop()
            continue
        except LEDGER_DOWN as fault:
            log.warning("%s: the ledger is out of reach: %s", part, str(fault).splitlines()[0])
            connection.close()
        except Exception as fault:
            if not isinstance(fault, IntershotError):
                log.exception("%s failed", part)
            with suppress(*LEDGER_DOWN):
                report(part, fault)
        stop.wait(1)
    connection.close()
