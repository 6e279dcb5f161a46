"""The embedded Airflow's configuration, which it is given through its environment."""

import json
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, urlencode

from intershot.facility.model import Facility
from intershot.files import generated_secret

Sections = dict[str, dict[str, object]]
_DRIVER = "postgresql+psycopg"


def airflow_home(facility: Facility) -> Path:
    return facility.home / "airflow"


def database_name(facility: Facility) -> str:
    return f"{facility.database.name}_airflow"


def database_url(facility: Facility, scheme: str, **more: str) -> str:
    """It names a password file, which libpq reads at each connection, so the password can be replaced."""
    database = facility.database
    host, port = database.address
    passfile = airflow_home(facility) / "pgpass"
    query = {"host": host, "port": port, "sslmode": database.sslmode, "passfile": passfile, **more}
    user, name = quote(database.user, safe=""), quote(database_name(facility), safe="")
    return f"{scheme}://{user}@/{name}?{urlencode(query, quote_via=quote, safe='/')}"


def airflow_environment(facility: Facility, ours: Mapping[str, str]) -> dict[str, str]:
    # Whatever the user's shell says of some other Airflow or database must not reach this one.
    secret = facility.database.password
    environment = {
        name: value
        for name, value in ours.items()
        if not name.startswith(("AIRFLOW", "PGPASSWORD")) or (secret and secret.env == name)
    }
    environment.pop("DJANGO_SETTINGS_MODULE", None)  # Celery would set Django up, without our database.
    environment["AIRFLOW_HOME"] = str(airflow_home(facility))
    environment["NO_PROXY"] = ",".join(filter(None, [ours.get("NO_PROXY"), "127.0.0.1"]))
    for sections in (_always(facility), _accounts(facility), _executor(facility)):
        for section, options in sections.items():
            for option, value in options.items():
                environment[f"AIRFLOW__{section.upper()}__{option.upper()}"] = str(value)
    return environment


def scheduler_environment(facility: Facility) -> dict[str, str]:
    """PostgreSQL is to end a dead scheduler's transaction, whose locks hide DAG runs from the next one.

    Its tasks outlive it, and keep open the connections that they inherited from it.
    """
    url = database_url(facility, _DRIVER, options="-c idle_in_transaction_session_timeout=30s")
    return {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": url}


def _always(facility: Facility) -> Sections:
    airflow, home = facility.airflow, facility.home
    url = database_url(facility, _DRIVER)
    bundle = {"name": "intershot", "classpath": "dags.plumbing.InstalledDags", "kwargs": {}}
    return {
        "core": {
            "mp_start_method": "fork",
            "parallelism": airflow.slots,
            "default_pool_task_slot_count": -1,
            "load_examples": False,
            "hostname_callable": "socket.gethostname",
            "execution_api_server_url": f"{airflow.base_url}/execution/",
            "fernet_key": urlsafe_b64encode(bytes.fromhex(generated_secret(home, "airflow-fernet"))).decode(),
            "dagbag_import_timeout": 120,
            "min_serialized_dag_update_interval": 0,
        },
        "database": {"sql_alchemy_conn": url, "sql_alchemy_conn_async": url},
        "logging": {"json_logs": True},
        "api": {
            "host": "127.0.0.1",
            "port": airflow.port,
            "base_url": airflow.base_url,
            "secret_key": generated_secret(home, "airflow-session"),
            **({"ssl_ca_file": airflow.ca_file} if airflow.ca_file else {}),
        },
        "api_auth": {"jwt_secret": generated_secret(home, "airflow-jwt")},
        "dag_processor": {
            "dag_bundle_config_list": json.dumps([bundle]),
            "dag_bundle_storage_path": airflow_home(facility) / "bundles",
            "parsing_processes": 1,
            "dag_file_processor_timeout": 150,
            # The DAGs change only with the facility file, which is read when we start.
            "min_file_process_interval": 3600,
        },
        "scheduler": {
            "scheduler_idle_sleep_time": 0.5,
            "task_instance_heartbeat_timeout": 30,
            "task_instance_heartbeat_timeout_detection_interval": 2,
            "orphaned_tasks_check_interval": 10,
            "task_queued_timeout": 60,
            "task_queued_timeout_check_interval": 10,
        },
        "workers": {"min_heartbeat_interval": 3, "max_failed_heartbeats": 15, "execution_api_timeout": 20},
    }


def _accounts(facility: Facility) -> Sections:
    """The simple auth manager is not meant for production, so it serves only while loopback alone can."""
    if facility.airflow.public_url:
        return {
            "core": {"auth_manager": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager"}
        }
    return {
        "core": {
            "simple_auth_manager_users": f"{facility.airflow.user}:admin",
            "simple_auth_manager_passwords_file": airflow_home(facility) / "passwords.json",
        }
    }


def _executor(facility: Facility) -> Sections:
    if not (redis := facility.airflow.redis):
        return {"core": {"executor": "dags.plumbing.PreloadingExecutor"}}
    query = {"credential_provider": "intershot.local.redis_login.RedisLogin"}
    if redis.url.startswith("rediss:"):
        query["ssl_cert_reqs"] = "required"
        query |= {"ssl_ca_certs": str(facility.airflow.ca_file)} if facility.airflow.ca_file else {}
    return {
        "core": {"executor": "CeleryExecutor"},
        "celery": {
            "broker_url": f"{redis.url}?{urlencode(query)}",
            "worker_concurrency": redis.worker_slots or facility.airflow.slots,
            "extra_celery_config": json.dumps({"imports": ["dags.preloaded"]}),
            # Stock Airflow gives a task one second to reach Redis, which a busy machine can overstep.
            "operation_timeout": 20,
        },
    }
