"""The parts that `intershot up` can run, together or each in a unit or a container of its own."""

from collections.abc import Sequence

from connectors.errors import PermanentError
from intershot.facility.model import Facility

AIRFLOW_CORE = ("airflow-api-server", "airflow-dag-processor", "airflow-scheduler")
WORKER = "airflow-worker"
DAEMONS = ("listener", "dispatcher")


def chosen_parts(facility: Facility, asked: Sequence[str]) -> list[str]:
    """By default every part that the facility has. `airflow` stands for all of Airflow's but the worker."""
    absent = {}
    if not facility.database.embedded:
        absent["database"] = "database.host names the facility's own"
    if not facility.airflow.redis:
        absent[WORKER] = "without airflow.redis, the scheduler runs the tasks"
    if not facility.airflow.embedded:
        absent |= dict.fromkeys((*AIRFLOW_CORE, WORKER), "airflow.url names the facility's own Airflow")
    every = ["database", "web", *AIRFLOW_CORE, WORKER, *DAEMONS]
    wanted = [part for name in asked for part in (AIRFLOW_CORE if name == "airflow" else [name])]
    for part in wanted:
        if part not in every:
            raise PermanentError(f"There is no part {part!r}; choose among {', '.join(every)} and airflow.")
        if part in absent:
            raise PermanentError(f"This facility has no part {part}: {absent[part]}.")
    return [part for part in every if part in wanted or (not asked and part not in absent)]
