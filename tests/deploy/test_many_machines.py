"""One installation with all that production has, since it takes a minute to start."""

import json
import os
import ssl
from contextlib import ExitStack
from uuid import uuid4

import httpx
import psutil
import pytest
import redis
from django.utils import timezone

from intershot.facility.load import load_facility
from intershot.ledger.models import Attempt, Run
from intershot.local.airflow import LocalAirflow
from intershot.local.ports import free_port
from tests.demo import eventually
from tests.deploy.parts import Machine, gated_analysis, intershot
from tests.deploy.servers import OwnDatabase, proxy, redis_server
from tests.facilities import write_facility


class Installation:
    def __init__(self, world, stack):
        self.world, folder = world, world.folder
        self.database = OwnDatabase(folder)
        self.redis = stack.enter_context(redis_server(folder))
        web_port, airflow_port = free_port(), free_port()
        self.web_url, self.airflow_url, self.ca_file = stack.enter_context(
            proxy(folder, web_port, airflow_port)
        )
        (folder / "airflow-password").write_text(uuid4().hex)
        login = {
            "password": {"file": str(folder / "airflow-password")},
            "ca_file": str(self.ca_file),
            "slots": 6,
        }
        shared = {
            **gated_analysis(folder),
            "home": str(folder / "home"),
            "database": self.database.table,
            "web": {"port": web_port, "url": self.web_url},
        }
        world.set_up(
            shared,
            {"airflow": {**login, "port": airflow_port, "public_url": self.airflow_url, "redis": self.redis}},
        )
        self.file = folder / "facility.toml"
        # To the listeners and dispatchers, that Airflow is one that the facility runs itself.
        (folder / "own").mkdir()
        own = write_facility(
            folder / "own", world.tables, shared, {"airflow": {**login, "url": self.airflow_url}}
        )

        self.head = stack.enter_context(Machine(self.file, "head", "web", "airflow"))
        self.workers = [stack.enter_context(Machine(self.file, f"w{n}", "airflow-worker")) for n in (1, 2)]
        self.daemons = [stack.enter_context(Machine(own, f"d{n}", "listener", "dispatcher")) for n in (1, 2)]
        for machine in (self.head, *self.workers, *self.daemons):
            machine.wait_until_ready()
        stack.enter_context(self.database.as_our_ledger())

    def fire(self, shot):
        self.world.control.fire(shot, {"magnetics": {}})

    def ended(self, shot):
        return eventually(Run.objects.filter(shot=shot).exclude(state__in=Run.OPEN).first, 400)

    def change_redis_password(self):
        file, new = self.world.folder / "redis-password", uuid4().hex
        with redis.Redis.from_url(self.redis["url"], password=file.read_text()) as admin:
            admin.config_set("requirepass", new)
            file.write_text(new)
            admin.client_kill_filter(_type="normal", skipme=True)


@pytest.mark.timeout(900)
def test_results_come_although_machines_die_and_passwords_change(world):
    with ExitStack() as stack:
        site = Installation(world, stack)
        _only_tls_and_accounts_let_anyone_in(site)
        _doctor_finds_both_workers_on_the_spool(site)
        first_password = site.database.password
        site.database.change_password()
        site.change_redis_password()
        _a_run_outlives_its_worker_and_its_dispatcher(site)
        _old_history_goes(site)
        _logs_name_the_run_and_no_secret(site, first_password)


def _only_tls_and_accounts_let_anyone_in(site):
    with httpx.Client(
        verify=ssl.create_default_context(cafile=site.ca_file), trust_env=False, timeout=60
    ) as client:
        assert client.get(f"{site.web_url}/api/v1/runs").status_code == 401
        assert client.get(f"{site.airflow_url}/api/v2/dags").status_code == 401
        wrong = {"username": "intershot", "password": "wrong"}
        assert client.post(f"{site.airflow_url}/auth/token", json=wrong).status_code == 401
    assert site.database.rows("SELECT username FROM ab_user", "_airflow") == [("intershot",)]
    processes = [process for machine in (site.head, *site.workers) for process in machine.family()]
    pids = {process.pid for process in processes}
    sockets = [each for each in psutil.net_connections() if each.pid in pids and each.status == "LISTEN"]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}


def _doctor_finds_both_workers_on_the_spool(site):
    found = {each["subject"]: each["ok"] for each in intershot(site.file, "doctor")["findings"]}
    assert found["worker w1"]
    assert found["worker w2"]


def _a_run_outlives_its_worker_and_its_dispatcher(site):
    site.fire(100)
    eventually((site.world.folder / "started").exists, 300)
    token = eventually(Attempt.objects.filter(tokens__has_key="follow").first).tokens["follow"]
    follower = psutil.Process(int(token.split()[1]))
    [worker] = [each for each in site.workers if follower in each.family()]
    worker.lose_power()
    site.daemons.pop(0).lose_power()
    (site.world.folder / "go").touch()
    site.fire(101)

    for shot in (100, 101):
        run = site.ended(shot)
        assert (run.state, run.attempts.count()) == ("succeeded", 1), run.reason
        assert site.world.read("FIRST", shot, ":ANSWER") == 42
    assert Attempt.objects.get(run__shot=100).tokens["follow"] != token
    assert Run.objects.count() == 2
    eventually(lambda: not site.world.remote_folders())


def _old_history_goes(site):
    def dag_runs(condition="true"):
        return site.database.rows(f"SELECT run_id FROM dag_run WHERE {condition}", "_airflow")

    eventually(lambda: not dag_runs("state IN ('queued', 'running')"))
    assert dag_runs()
    LocalAirflow(load_facility(site.file), os.environ | {"INTERSHOT_FACILITY": str(site.file)}).forget(
        timezone.now()
    )
    assert not dag_runs()
    assert Run.objects.count() == 2


def _logs_name_the_run_and_no_secret(site, first_password):
    folder, home = site.world.folder, site.world.facility.home
    lines = [
        json.loads(line)
        for log in home.glob("logs/d?/dispatcher.log")
        for line in log.read_text().splitlines()
    ]
    assert any(line.get("shot") == 101 and line.get("run") == 1 for line in lines)
    written = home.glob("airflow/logs/*/run_id=first-100-*/task_id=write_back/*.log")
    lines = [json.loads(line) for log in written for line in log.read_text().splitlines()]
    assert any(line.get("shot") == 100 and "succeeded" in line["event"] for line in lines)

    files = [*folder.glob("*-password"), *home.glob("secrets/airflow-*")]
    # The end of the database's password is the part that no quoting would change.
    secrets = [first_password[-32:], *(file.read_text().strip()[-32:] for file in files)]
    for log in folder.rglob("*.log"):
        text = log.read_text(errors="replace")
        assert not [secret for secret in secrets if secret in text], log
