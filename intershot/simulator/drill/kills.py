"""kill -9 of each process that a result depends on."""

import time
from collections.abc import Callable
from functools import partial

import httpx
import psutil
from django.db import connection

from intershot.ledger.models import Attempt, Lease
from intershot.simulator.drill.trial import MissedError, Trial, waited_for

_TASK_OF_STAGE = {
    **dict.fromkeys(("wait", "fetch", "prepare", "ship", "queue"), "stage_in"),
    **dict.fromkeys(("compute", "collect"), "follow"),
    "write_back": "write_back",
}


def service(name: str, trial: Trial) -> None:
    trial.fire_until()
    trial.kill(trial.rig.service(name))


def scheduler(trial: Trial) -> None:
    """At its worst moment, if that comes soon: while it has locked the DAG runs."""

    def has_locked() -> bool:
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT FROM pg_stat_activity WHERE backend_xid IS NOT NULL AND query LIKE 'SELECT dag_run.%'"
            )
            return bool(cursor.rowcount)

    process = trial.rig.service("airflow-scheduler")
    trial.fire_until()
    waited_for(has_locked, 1, every_s=0.001)
    trial.kill(process)


def web_server(trial: Trial) -> None:
    service("web", trial)

    def answers() -> bool:
        try:
            return not httpx.get(trial.rig.facility.web.base_url, trust_env=False).is_server_error
        except httpx.HTTPError:
            return False

    waited_for(answers, 120)


def task(stage: str, trial: Trial) -> None:
    trial.kill(_task_in(stage, trial))


def worker(trial: Trial) -> None:
    """Its task lives on, unsupervised, while Airflow starts another copy."""
    process = _task_in(trial.random.choice(("wait", "compute")), trial)
    trial.kill(process and process.parent())


def _task_in(stage: str, trial: Trial) -> psutil.Process | None:
    attempt = trial.fire_until(stage, "transp" if stage in ("wait", "collect") else None)
    name = _TASK_OF_STAGE[stage]
    if not waited_for(lambda: name in Attempt.objects.get(id=attempt.id).tokens, 10, every_s=0.002):
        return None
    try:
        return psutil.Process(int(Attempt.objects.get(id=attempt.id).tokens[name].split()[1]))
    except psutil.NoSuchProcess:
        return None


def sshd(trial: Trial) -> None:
    trial.fire_until()
    server = trial.rig.sshd.service
    trial.kill(*server.family())
    time.sleep(trial.random.uniform(0, 12))
    server.restart()
    trial.strikes()


def pilot(trial: Trial) -> None:
    attempt = trial.fire_until("compute")
    lease = Lease.objects.filter(attempts=attempt).first()
    if not (lease and (slurm := trial.rig.world.slurm)):
        raise MissedError
    slurm.command("scancel", "--signal=KILL", "--full", lease.job_id)
    trial.strikes()


def mdsplus_in_mid_write(trial: Trial) -> None:
    trial.fire_until("write_back")
    server = trial.rig.world.mdsplus
    family = server.service.family()
    time.sleep(trial.random.uniform(0, 0.08))
    trial.kill(*family)
    time.sleep(trial.random.uniform(1, 8))
    server.service.restart()
    server.wait_until_ready()
    trial.strikes()


def power_cut(trial: Trial) -> None:
    """Everything at the facility at once. The sites, being far away, go on."""
    rig = trial.rig
    trial.fire_until()
    starts, servers = rig.starts, (rig.world.mdsplus.service, rig.intershot)
    everything = [process for server in servers for process in server.family()]
    trial.kill(*everything)
    psutil.wait_procs(everything, timeout=5)
    for server in servers:
        server.restart()
    rig.world.mdsplus.wait_until_ready()
    rig.wait_until_up(starts + 1)


KILLS: dict[str, Callable[[Trial], None]] = {
    "kill_listener": partial(service, "listener"),
    "kill_dispatcher": partial(service, "dispatcher"),
    **{f"kill_task_in_{stage}": partial(task, stage) for stage in _TASK_OF_STAGE},
    "kill_worker": worker,
    "kill_scheduler": scheduler,
    "kill_api_server": partial(service, "airflow-api-server"),
    "kill_web_server": web_server,
    "kill_postgres": partial(service, "postgres"),
    "kill_sshd": sshd,
    "kill_pilot": pilot,
    "kill_mdsplus_in_mid_write": mdsplus_in_mid_write,
    "power_cut": power_cut,
}
