"""One Airflow DAG for each analysis of the facility, and one DAG run for each attempt.

    reserve_circuit ────────────┐
    warm_site ──────────────────┤
    stage_in ── write_back ─────┼── release (teardown)
    follow ─────────────────────┘

The dispatcher triggers a run at the arming phase, so its tasks start and connect during time that is
spent waiting anyway. `follow` waits in the ledger for the launch, and `write_back` for the result.
"""

import socket
from datetime import timedelta

from airflow.sdk import DAG, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from intershot.dispatcher.airflow import DAG_PREFIX
from intershot.facility.load import current_facility
from intershot.ledger.database import open_ledger


def _attempt_id() -> int:
    open_ledger(current_facility())
    return int((get_current_context()["dag_run"].conf or {})["attempt"])


def _perform(name: str) -> None:
    attempt_id = _attempt_id()
    from intershot.stages.tasks import perform

    attempt = perform(current_facility(), attempt_id, name)
    if attempt.state == attempt.State.CANCELLED:
        raise AirflowSkipException(attempt.reason)
    if attempt.state in (attempt.State.FAILED, attempt.State.LOST):
        raise AirflowFailException(attempt.reason)


def _release() -> None:
    attempt_id = _attempt_id()
    from intershot.ledger.workers import sign_in
    from intershot.stages.release import release

    release(current_facility(), attempt_id)
    if not current_facility().airflow.embedded:  # Our own workers sign in without waiting for a run.
        sign_in(current_facility(), socket.gethostname())


for name, analysis in current_facility().analyses.items():
    with DAG(
        DAG_PREFIX + name,
        description=f"{analysis.code} into {analysis.tree}, on {' or '.join(analysis.sites)}",
        tags={"intershot"},
        schedule=None,
        is_paused_upon_creation=False,
        # The dispatcher does all the limiting.
        max_active_runs=1000,
        max_active_tasks=1000,
        # Without this, `write_back` would wait for ever on a `follow` that has died for good.
        fail_fast=True,
        # These retries are for a task whose process dies. The stages deal with every other fault.
        default_args={"retries": 5, "retry_delay": timedelta(seconds=1), "do_xcom_push": False},
    ):
        warm_site, stage_in, follow, write_back = (
            task(task_id=step)(_perform)(step) for step in ("warm_site", "stage_in", "follow", "write_back")
        )
        release = task(task_id="release")(_release)().as_teardown()

        stage_in >> write_back
        [warm_site, follow, write_back] >> release
        if current_facility().circuits:
            task(task_id="reserve_circuit")(_perform)("reserve_circuit") >> release
