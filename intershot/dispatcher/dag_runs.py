"""Keeps one DAG run going for each active attempt."""

import logging

from django.utils import timezone

from intershot.dispatcher.airflow import AirflowApi
from intershot.ledger.models import Attempt, Run
from intershot.ledger.runs import end_attempt, end_run, locked_run

log = logging.getLogger(__name__)
MAX_DAG_RUNS = 8


def trigger_new(airflow: AirflowApi) -> None:
    for attempt in Attempt.objects.filter(state=Attempt.State.ACTIVE, triggered_at=None).select_related(
        "run"
    ):
        airflow.trigger(attempt.run.analysis, attempt.dag_run_id, attempt.id)
        Attempt.objects.filter(id=attempt.id, dag_runs=attempt.dag_runs).update(triggered_at=timezone.now())


def replace_dead(airflow: AirflowApi) -> None:
    """An attempt whose DAG run has died or been forgotten gets another, which resumes where it stopped."""
    triggered = list(
        Attempt.objects.filter(state=Attempt.State.ACTIVE).exclude(triggered_at=None).select_related("run")
    )
    alive = airflow.unfinished_runs() if triggered else set()
    for attempt in triggered:
        # A listing's pages shift as runs end, so absence from it is confirmed.
        if attempt.dag_run_id in alive or airflow.is_unfinished(attempt.run.analysis, attempt.dag_run_id):
            continue
        with locked_run(attempt.run_id) as run:
            unchanged = run.attempts.filter(
                id=attempt.id, state=Attempt.State.ACTIVE, dag_runs=attempt.dag_runs
            )
            if not unchanged.exists():
                continue
            log.warning("%s: its DAG run %s is gone", run, attempt.dag_run_id)
            if attempt.dag_runs % MAX_DAG_RUNS:
                unchanged.update(dag_runs=attempt.dag_runs + 1, triggered_at=None)
            else:
                reason = f"Its tasks keep dying; see the logs of the DAG run {attempt.dag_run_id} in Airflow."
                end_attempt(attempt, Attempt.State.FAILED, reason)
                end_run(run, Run.State.FAILED, reason)
