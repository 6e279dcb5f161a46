"""Two small classes that Airflow's configuration names."""

from importlib import import_module
from pathlib import Path
from typing import Any

from airflow.dag_processing.bundles.local import LocalDagBundle
from airflow.executors.local_executor import LocalExecutor


class InstalledDags(LocalDagBundle):
    """Our DAGs, wherever the wheel was installed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(path=str(Path(__file__).parent), **options)


class PreloadingExecutor(LocalExecutor):
    def start(self) -> None:
        import_module("dags.preloaded")
        super().start()
