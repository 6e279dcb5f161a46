"""The entry to each of a DAG's tasks."""

import logging
from collections.abc import Callable
from contextlib import suppress

from connectors.errors import IntershotError
from intershot.facility.model import Facility
from intershot.ledger.models import Attempt
from intershot.ledger.sync import LEDGER_DOWN
from intershot.logs import about
from intershot.stages.circuits import reserve_circuit
from intershot.stages.faults import settle
from intershot.stages.follow import follow
from intershot.stages.hold import Hold, ShutOutError
from intershot.stages.pilots import warm_site
from intershot.stages.stage_in import stage_in
from intershot.stages.write_back import write_back

log = logging.getLogger(__name__)

TASKS: dict[str, Callable[[Hold], None]] = {
    task.__name__: task for task in (reserve_circuit, warm_site, stage_in, follow, write_back)
}


def perform(facility: Facility, attempt_id: int, task: str) -> Attempt:
    """Gives the attempt as it then stands. It raises only if the ledger is down, for Airflow to try again."""
    with suppress(ShutOutError):
        hold = Hold(facility, attempt_id, task)
        with about(hold.run):
            try:
                TASKS[task](hold)
            except (ShutOutError, *LEDGER_DOWN):
                raise
            except Exception as fault:
                log.error("%s: %s", hold.run, fault, exc_info=not isinstance(fault, IntershotError))
                settle(hold, fault)
    return Attempt.objects.get(id=attempt_id)
