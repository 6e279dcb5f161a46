"""Airflow's REST API, as far as the dispatcher needs it."""

import ssl
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import httpx

from connectors.errors import NeedsPersonError, TransientError
from intershot.facility.model import Facility
from intershot.files import generated_secret

DAG_PREFIX = "intershot_"


def slots_an_attempt(facility: Facility) -> int:
    """`follow` runs beside `stage_in`, then `write_back`, and any `reserve_circuit`. The rest are brief."""
    return 3 if facility.circuits else 2


def airflow_password(facility: Facility) -> str:
    password = facility.airflow.password
    return password.read() if password else generated_secret(facility.home, "airflow")


def _trust(ca_file: Path | None) -> ssl.SSLContext | bool:
    try:
        return ssl.create_default_context(cafile=ca_file) if ca_file else True
    except OSError as error:
        raise NeedsPersonError(f"{ca_file} is no certificate: {error}", "Correct airflow.ca_file.") from None


class AirflowApi:
    def __init__(self, facility: Facility) -> None:
        self._facility = facility
        # A proxy named in the environment is for the outside world, which the embedded Airflow is not in.
        self._client = httpx.Client(
            base_url=facility.airflow.base_url,
            timeout=15,
            trust_env=not facility.airflow.embedded,
            verify=_trust(facility.airflow.ca_file),
        )

    def trigger(self, analysis: str, run_id: str, attempt_id: int) -> None:
        """A repeat is harmless: Airflow answers 409 to a run id that it has."""
        body = {"dag_run_id": run_id, "logical_date": None, "conf": {"attempt": attempt_id}}
        self._call("POST", f"/dags/{DAG_PREFIX}{analysis}/dagRuns", json=body, also_fine=409)

    def unfinished_runs(self) -> set[str]:
        runs = self._pages("/dags/~/dagRuns", "dag_runs", state=["queued", "running"])
        return {run["dag_run_id"] for run in runs}

    def is_unfinished(self, analysis: str, run_id: str) -> bool:
        run = self._call("GET", f"/dags/{DAG_PREFIX}{analysis}/dagRuns/{run_id}", also_fine=404)
        return run.get("state") in ("queued", "running")

    def check(self) -> None:
        """Raise unless Airflow would run each DAG. It accepts runs of a paused one, and never starts them."""
        if self._call("GET", "/monitor/health")["scheduler"]["status"] != "healthy":
            raise NeedsPersonError("Airflow's scheduler is not running", "Start it; runs wait until then.")
        paused = {
            dag["dag_id"]: dag["is_paused"] for dag in self._pages("/dags", "dags", dag_id_pattern=DAG_PREFIX)
        }
        wanted = [DAG_PREFIX + name for name in self._facility.analyses]
        if absent := [dag for dag in wanted if dag not in paused]:
            remedy = "See `airflow dags list-import-errors`, and that Airflow has this facility file."
            raise NeedsPersonError(f"Airflow does not have {', '.join(absent)}", remedy)
        if held := [dag for dag in wanted if paused[dag]]:
            remedy = "Unpause it there. To hold runs, use `intershot pause`."
            raise NeedsPersonError(f"{', '.join(held)} is paused in Airflow", remedy)

    def _pages(self, path: str, key: str, **query: Any) -> Iterator[dict[str, Any]]:
        offset = 0
        while True:
            page = self._call("GET", path, params={**query, "limit": 100, "offset": offset})
            yield from page[key]
            offset += len(page[key])
            if not page[key] or offset >= page["total_entries"]:
                return

    def _call(self, method: str, path: str, also_fine: int | None = None, **arguments: Any) -> dict[str, Any]:
        try:
            reply = self._client.request(method, f"/api/v2{path}", **arguments)
            if reply.status_code in (401, 403):  # No token yet, or it has expired.
                self._log_in()
                reply = self._client.request(method, f"/api/v2{path}", **arguments)
        except httpx.HTTPError as error:
            raise TransientError(f"Airflow at {self._client.base_url} does not answer: {error}") from error
        if not reply.is_success and reply.status_code != also_fine:
            raise TransientError(
                f"Airflow answered {reply.status_code} to {method} {path}: {reply.text[:300]}"
            )
        return dict(reply.json())

    def _log_in(self) -> None:
        user = self._facility.airflow.user
        self._client.headers.pop("Authorization", None)
        reply = self._client.post(
            "/auth/token", json={"username": user, "password": airflow_password(self._facility)}
        )
        if reply.status_code in (400, 401, 403):
            raise NeedsPersonError(
                f"Airflow refuses the user {user}", "Check airflow.user and airflow.password."
            )
        self._client.headers["Authorization"] = f"Bearer {reply.raise_for_status().json()['access_token']}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()
