"""Two small classes that Airflow's configuration names."""

from importlib import import_module
from pathlib import Path
from typing import Any

from airflow.dag_processing.bundles.local import LocalDagBundle
from airflow.executors.local_executor import LocalExecutor

from intershot.facility.load import current_facility
from intershot.ledger.database import open_ledger


class InstalledDags(LocalDagBundle):
    """Our DAGs, wherever the wheel was installed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(path=str(Path(__file__).parent), **options)


class PreloadingExecutor(LocalExecutor):
    """Imports what our tasks need before the workers fork, which saves each task a second or two.

    It may only import: a thread or a connection would not survive the fork.
    """

    def start(self) -> None:
        open_ledger(current_facility())
        for module in _PRELOADED:
            import_module(module)
        super().start()


_PRELOADED = (
    "airflow.providers.standard.decorators.python",
    "airflow.sdk.execution_time.supervisor",
    "airflow.sdk.execution_time.task_runner",
    "airflow.dag_processing.dagbag",
    "django.db.backends.postgresql.base",
    "intershot.stages.release",
    "intershot.stages.tasks",
)
