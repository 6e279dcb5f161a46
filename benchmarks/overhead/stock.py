"""Runs `stock_dag.py` once, on an Airflow whose settings are the defaults but for addresses and logins."""

import json
import os
import shutil
import subprocess
import time
from contextlib import ExitStack, suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import httpx

from benchmarks.overhead.product import Timing
from benchmarks.overhead.steps import Order
from intershot.local.airflow import AIRFLOW
from intershot.local.ports import free_port
from intershot.local.process import Service

_RUNS = "/api/v2/dags/stock/dagRuns"


def run_stock(order: Order, shot: int, pulse: int, home: Path) -> Timing:
    """The time runs from the call that triggers it to the end of its last task."""
    (home / "dags").mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("stock_dag.py"), home / "dags")
    port = free_port()
    environment = _environment(order, home, port)
    subprocess.run([*AIRFLOW, "db", "migrate"], env=environment, capture_output=True, check=True)
    with ExitStack() as stack:
        for command in (["scheduler", "--skip-serve-logs"], ["dag-processor"], ["api-server"]):
            log = home / f"{command[0]}.log"
            server = stack.enter_context(Service(command[0], [*AIRFLOW, *command], log, environment))
        api = stack.enter_context(
            httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
        )
        server.wait_until(lambda: _has_the_dag(api), every_s=1)
        api.get("/execution/health")  # It would be warm by a day's second shot.

        conf = {"order": asdict(order), "shot": shot, "pulse": pulse, "local": str(home)}
        began = time.time()
        api.post(_RUNS, json={"dag_run_id": "run", "logical_date": None, "conf": conf}).raise_for_status()
        while (state := api.get(f"{_RUNS}/run").json()["state"]) in ("queued", "running"):
            time.sleep(5)
        tasks = api.get(f"{_RUNS}/run/taskInstances").json()["task_instances"]
    if state != "success":
        failed = next(task["task_id"] for task in tasks if task["state"] == "failed")
        log = next(home.glob(f"logs/dag_id=stock/*/task_id={failed}/*"))
        raise SystemExit(f"The stock DAG failed in {failed}:\n{log.read_text()[-3000:]}")
    turnaround_s = max(datetime.fromisoformat(task["end_date"]).timestamp() for task in tasks) - began
    stages = {task["task_id"]: task["duration"] for task in tasks}
    return Timing(turnaround_s, stages | {"orchestration": turnaround_s - sum(stages.values())})


def _has_the_dag(api: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        api.headers["Authorization"] = f"Bearer {api.get('/auth/token').json()['access_token']}"
        return api.get("/api/v2/dags/stock").is_success
    return False


def _environment(order: Order, home: Path, port: int) -> dict[str, str]:
    login = order.login
    site = {"conn_type": "ssh", "host": login["host"], "port": login["port"], "login": login["user"]}
    host_key = Path(login["known_hosts"]).read_text().strip().partition(" ")[2]
    return {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")} | {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "AIRFLOW_HOME": str(home),
        "AIRFLOW_CONN_SITE": json.dumps(site | {"extra": {"key_file": login["key"], "host_key": host_key}}),
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{port}",
        "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",  # The near end has no name server.
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "True",
    }
