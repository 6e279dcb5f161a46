"""Removes old spools, and the embedded Airflow's old history and logs. The ledger keeps everything."""

import logging
import os
import shutil
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from threading import Event as Flag

from django.utils import timezone

from connectors.errors import PermanentError
from intershot.facility.model import Facility
from intershot.ledger.health import report
from intershot.ledger.models import Attempt, Run
from intershot.ledger.runs import locked_run
from intershot.ledger.workers import forget_old_workers
from intershot.local.airflow import LocalAirflow
from intershot.local.airflow_settings import airflow_home
from intershot.stages.spool import run_folder

log = logging.getLogger(__name__)
_EVERY_S = 3600


def keep_tidy(facility: Facility, stop: Flag) -> None:
    while not stop.is_set():
        try:
            sweep_spool(facility, timezone.now())
            forget_old_workers(facility)
            if facility.airflow.embedded:
                sweep_airflow(facility, timezone.now())
        except (OSError, PermanentError) as fault:
            report("retention", fault)
        else:
            report("retention")
        stop.wait(_EVERY_S)


def sweep_spool(facility: Facility, now: datetime) -> None:
    for shot_folder in (facility.home / "spool").glob("[0-9]*"):
        if not (shot_folder.name.isdecimal() and shot_folder.is_dir()):
            continue
        runs = {run_folder(facility, run): run for run in Run.objects.filter(shot=int(shot_folder.name))}
        for folder in filter(Path.is_dir, shot_folder.iterdir()):
            if folder in runs:
                _sweep_run(facility, runs[folder], folder, now)
            elif _changed_before(folder, now - timedelta(days=facility.retention.unpublished_days)):
                shutil.rmtree(folder)  # Its run is later than the backup that the ledger was restored from.
        if not any(run.state in Run.OPEN for run in runs.values()):
            with suppress(OSError):
                shot_folder.rmdir()


def _sweep_run(facility: Facility, run: Run, folder: Path, now: datetime) -> None:
    if not _has_expired(facility, run, now):
        return
    with locked_run(run.id) as run:  # A retry takes the same lock.
        if _has_expired(facility, run, now):
            shutil.rmtree(folder)
            log.info("%s: its spool has expired", run)


def _has_expired(facility: Facility, run: Run, now: datetime) -> bool:
    retention = facility.retention
    if run.state in Run.OPEN or not run.ended_at or now - run.ended_at < timedelta(days=retention.spool_days):
        return False
    unpublished = (
        run.state not in Run.WITH_RESULT and run.attempts.filter(step=Attempt.Step.COLLECTED).exists()
    )
    return not unpublished or now - run.ended_at >= timedelta(days=retention.unpublished_days)


def sweep_airflow(facility: Facility, now: datetime) -> None:
    """By whole days, so that Airflow's slow command runs once a day at most. Its logs show whether to."""
    before = (now - timedelta(days=facility.retention.airflow_days)).replace(
        hour=0, minute=0, second=0, microsecond=0
    )
    logs = airflow_home(facility) / "logs"
    folders = [*logs.glob("dag_id=*/run_id=*"), *logs.glob("dag_processor/[0-9]*")]
    if old := [folder for folder in folders if _changed_before(folder, before)]:
        LocalAirflow(facility, os.environ).forget(before)
        for folder in old:
            shutil.rmtree(folder)


def _changed_before(folder: Path, time: datetime) -> bool:
    return folder.stat().st_mtime < time.timestamp()
