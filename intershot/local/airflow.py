"""The embedded Airflow: its API server, scheduler and DAG processor, on loopback."""

import json
import subprocess
import sys
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from urllib.parse import quote

import httpx
import psycopg

from connectors.errors import IntershotError, NeedsPersonError, PermanentError
from intershot.dispatcher.airflow import AirflowApi, airflow_password
from intershot.facility.model import Facility
from intershot.files import created_once, generated_secret
from intershot.ledger.database import login
from intershot.local.process import Service, die_with_parent

_AIRFLOW = (sys.executable, "-m", "airflow")


def database_name(facility: Facility) -> str:
    return f"{facility.database.name}_airflow"


class LocalAirflow:
    def __init__(self, facility: Facility, environment: Mapping[str, str]) -> None:
        self._facility = facility
        self._home = facility.home / "airflow"
        self._logs = facility.home / "logs"
        # Whatever the user's shell says of some other Airflow must not reach this one.
        inherited = {name: value for name, value in environment.items() if not name.startswith("AIRFLOW")}
        self._environment = inherited | {"AIRFLOW_HOME": str(self._home), "NO_PROXY": _no_proxy(environment)}
        for section, options in self._configuration().items():
            for option, value in options.items():
                self._environment[f"AIRFLOW__{section.upper()}__{option.upper()}"] = str(value)

    def migrate(self) -> None:
        """Bring Airflow's database up to date, if it is not: the command takes seconds either way."""
        passwords = self._home / "passwords.json"
        passwords.unlink(missing_ok=True)
        with created_once(passwords) as file:
            file.write(json.dumps({self._facility.airflow.user: airflow_password(self._facility)}).encode())
        done = self._home / f"migrated-{version('apache-airflow-core')}"
        if self._has_tables() and done.exists():
            return
        outcome = subprocess.run(
            [*_AIRFLOW, "db", "migrate"],
            env=self._environment,
            cwd=self._home,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=die_with_parent,
        )
        if outcome.returncode:
            raise PermanentError(f"Airflow could not set up its database:\n{outcome.stdout[-2000:]}")
        done.touch()

    def _has_tables(self) -> bool:
        try:
            with psycopg.connect(self._database_url("postgresql")) as connection:
                return connection.execute("SELECT to_regclass('dag_run')").fetchone() != (None,)
        except psycopg.OperationalError as error:
            name, user = database_name(self._facility), self._facility.database.user
            cause = f"The embedded Airflow cannot open its database: {str(error).splitlines()[0]}"
            raise NeedsPersonError(cause, f"It needs a database {name}, owned by {user}.") from None

    def start(self) -> list[Service]:
        self._services = [
            Service(
                f"Airflow's {name}",
                [*_AIRFLOW, name, *options],
                self._logs / f"airflow-{name}.log",
                self._environment,
                grace_s=2,
            )
            for name, *options in (["api-server"], ["dag-processor"], ["scheduler", "--skip-serve-logs"])
        ]
        return self._services

    def wait(self) -> None:
        """Until it would run our DAGs."""
        with AirflowApi(self._facility) as api:
            self._services[0].wait_until(
                lambda: _passes(api) or not all(each.alive for each in self._services), every_s=0.3
            )
        for service in self._services:
            service.wait_until(partial(getattr, service, "alive"))
        # Without this call the first task waits four seconds for the execution API to load.
        httpx.get(f"{self._facility.airflow.base_url}/execution/health", timeout=120, trust_env=False)

    def _database_url(self, scheme: str) -> str:
        keys = {key: quote(str(value), safe="") for key, value in login(self._facility).items()}
        place = f"{keys['USER']}:{keys['PASSWORD']}@{keys['HOST']}:{keys['PORT']}"
        return f"{scheme}://{place}/{database_name(self._facility)}?sslmode={self._facility.database.sslmode}"

    def _configuration(self) -> dict[str, dict[str, object]]:
        airflow, home = self._facility.airflow, self._facility.home
        url = self._database_url("postgresql+psycopg")
        bundle = {"name": "intershot", "classpath": "dags.plumbing.InstalledDags", "kwargs": {}}
        return {
            "core": {
                "executor": "dags.plumbing.PreloadingExecutor",
                "mp_start_method": "fork",
                "parallelism": airflow.slots,
                "default_pool_task_slot_count": -1,
                "load_examples": False,
                "hostname_callable": "socket.gethostname",
                "execution_api_server_url": f"{airflow.base_url}/execution/",
                "fernet_key": urlsafe_b64encode(
                    bytes.fromhex(generated_secret(home, "airflow-fernet"))
                ).decode(),
                "simple_auth_manager_users": f"{airflow.user}:admin",
                "simple_auth_manager_passwords_file": self._home / "passwords.json",
                "dagbag_import_timeout": 120,
                "min_serialized_dag_update_interval": 0,
            },
            "database": {"sql_alchemy_conn": url, "sql_alchemy_conn_async": url},
            "api": {
                "host": "127.0.0.1",
                "port": airflow.port,
                "base_url": airflow.base_url,
                "secret_key": generated_secret(home, "airflow-session"),
            },
            "api_auth": {"jwt_secret": generated_secret(home, "airflow-jwt")},
            "dag_processor": {
                "dag_bundle_config_list": json.dumps([bundle]),
                "dag_bundle_storage_path": self._home / "bundles",
                "parsing_processes": 1,
                "dag_file_processor_timeout": 150,
                # The DAGs change only with the facility file, which is read when we start.
                "min_file_process_interval": 3600,
            },
            "scheduler": {
                "scheduler_idle_sleep_time": 0.2,
                "task_instance_heartbeat_timeout": 30,
                "task_instance_heartbeat_timeout_detection_interval": 2,
                "orphaned_tasks_check_interval": 10,
                "task_queued_timeout": 60,
                "task_queued_timeout_check_interval": 10,
            },
            "workers": {
                "min_heartbeat_interval": 3,
                "max_failed_heartbeats": 15,
                "execution_api_timeout": 20,
            },
        }


def _passes(api: AirflowApi) -> bool:
    try:
        api.check()
    except IntershotError:
        return False
    return True


def _no_proxy(environment: Mapping[str, str]) -> str:
    return ",".join(filter(None, [environment.get("NO_PROXY"), "127.0.0.1"]))
