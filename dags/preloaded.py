"""Imports what our tasks need. Done before the workers fork, this saves each task a second or two.

It may only import: a thread or a connection would not survive the fork.
"""

from importlib import import_module

from intershot.facility.load import current_facility
from intershot.ledger.database import open_ledger

open_ledger(current_facility())
for module in (
    "dags.analyses",
    "airflow.sdk.definitions.asset.metadata",
    "airflow.sdk.execution_time.supervisor",
    "airflow.sdk.execution_time.task_runner",
    "airflow.dag_processing.dagbag",
    "django.db.backends.postgresql.base",
    "intershot.stages.release",
    "intershot.stages.tasks",
    "jinja2.ext",
    "scipy.io",
    "scipy.ndimage",
):
    import_module(module)
