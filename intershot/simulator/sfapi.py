"""A double of NERSC's Superfacility API, which runs its commands and jobs on this machine's Slurm.

Its documents follow sfapi-client's source and schema. It has not been compared with the real service.
"""

import json
import os
import shlex
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import uuid4

from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import RSAKey

from intershot.simulator.json_server import JsonServer, RefusalError, Request

Document = dict[str, Any]
_MACHINE = "perlmutter"


class SfapiDouble(JsonServer):
    """`launcher` is a site's table, and `environment` the one in which Slurm's commands work."""

    def __init__(self, home: Path, environment: Mapping[str, str]) -> None:
        private: dict[str, Callable[..., object]] = {
            "GET /account/": lambda _: {"uid": os.getuid(), "name": "intershot"},
            "GET /account/clients": self._list_clients,
            f"POST /utilities/command/{_MACHINE}": self._command,
            f"POST /compute/jobs/{_MACHINE}": self._submit,
            f"GET /compute/jobs/{_MACHINE}": self._list_jobs,
            r"GET /tasks/(\w+)": lambda _, task_id: self._tasks[task_id],
        }
        super().__init__(
            {
                "POST /token": self._token,
                f"GET /status/{_MACHINE}": self._status,
                f"GET /status/outages/planned/{_MACHINE}": lambda _: self.planned_outages,
                **{pattern: self._for_bearers(route) for pattern, route in private.items()},
            }
        )
        self.outage: str | None = None
        """Why the machine is unavailable."""
        self.planned_outages: list[Document] = []
        self.delay_s = 0.0
        """How long a task waits before it runs."""
        self.lost_results = 0
        """How many of the next tasks run, yet give an empty result."""
        self.listing_lag_s = 0.0
        """How long a job that was posted is missing from listings."""
        self.token_life_s = 600
        self.tokens: dict[str, float] = {}
        self.expiries: dict[str, datetime] = {}
        self._keys: dict[str, RSAKey] = {}
        self._tasks: dict[str, Document] = {}
        self._posted_at: dict[str, float] = {}
        self._workers: list[threading.Thread] = []
        self._home = home
        self._environment = {"PATH": os.environ["PATH"], "HOME": str(home), **environment}
        self.credentials = home / "credentials"
        self.launcher: Document = {
            "kind": "sfapi",
            "credentials": {"file": str(self.credentials)},
            "api_url": self.url,
            "token_url": f"{self.url}/token",
        }
        home.mkdir(parents=True, exist_ok=True)
        self.renew_client()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self.finish_tasks()

    def finish_tasks(self) -> None:
        for worker in list(self._workers):
            worker.join()

    def renew_client(self) -> None:
        """Do what a person must every 48 hours: make a client, and save its id and key."""
        self.client_id = uuid4().hex[:13]
        key = self._keys[self.client_id] = RSAKey.generate_key(2048)
        self.expiries[self.client_id] = datetime.now(UTC) + timedelta(hours=48)
        self.credentials.touch(mode=0o600)
        self.credentials.write_text(f"{self.client_id}\n{key.as_pem(private=True).decode()}")

    def _token(self, request: Request) -> Document:
        for client_id, key in self._keys.items():
            try:
                claims = jwt.decode(request.values["client_assertion"], key).claims
            except JoseError:
                continue
            valid = (claims["sub"], claims["aud"]) == (client_id, self.launcher["token_url"])
            if valid and datetime.now(UTC) < self.expiries[client_id]:
                token = uuid4().hex
                self.tokens[token] = time.monotonic() + self.token_life_s
                return {"access_token": token, "token_type": "Bearer", "expires_in": self.token_life_s}
        raise RefusalError(401, error="invalid_client", error_description="Client authentication failed")

    def _for_bearers(self, route: Callable[..., object]) -> Callable[..., object]:
        def guarded(request: Request, *groups: str) -> object:
            if time.monotonic() > self.tokens.get(request.authorization.removeprefix("Bearer "), 0):
                raise RefusalError(401, detail="The token is not valid")
            return route(request, *groups)

        return guarded

    def _list_clients(self, _: Request) -> list[Document]:
        return [
            {"name": "intershot", "clientId": client_id, "expiresAt": expiry.isoformat()}
            for client_id, expiry in self.expiries.items()
        ]

    def _status(self, _: Request) -> Document:
        status = "unavailable" if self.outage else "active"
        return {"name": _MACHINE, "status": status, "description": self.outage or "System is active"}

    def _command(self, request: Request) -> Document:
        return self._start(lambda: self._run(shlex.split(request.values["executable"])))

    def _submit(self, request: Request) -> Document:
        def sbatch() -> Document:
            result = self._run(["sbatch", "--parsable"], request.values["job"])
            job_id = result["output"].strip()
            self._posted_at[job_id] = time.monotonic()
            return {"status": result["status"], "jobid": job_id or None, "error": result["error"] or None}

        return self._start(sbatch)

    def _list_jobs(self, _: Request) -> Document:
        result = self._run(["squeue", "--noheader", "--states=all", "--format=%i %T"])
        shown_by = time.monotonic() - self.listing_lag_s
        rows = [
            {"jobid": job_id, "state": state}
            for job_id, state in map(str.split, result["output"].splitlines())
            if self._posted_at.get(job_id, shown_by) <= shown_by
        ]
        return {"status": result["status"].upper(), "output": rows, "error": result["error"] or None}

    def _run(self, command: list[str], stdin: str = "") -> Document:
        if self.outage:
            return {"status": "error", "output": "", "error": "The machine does not answer", "exit_code": 255}
        done = subprocess.run(
            command, input=stdin, env=self._environment, cwd=self._home, capture_output=True, text=True
        )
        status = "error" if done.returncode else "ok"
        return {"status": status, "output": done.stdout, "error": done.stderr, "exit_code": done.returncode}

    def _start(self, work: Callable[[], Document]) -> Document:
        task_id, delay_s = uuid4().hex, self.delay_s
        lost, self.lost_results = self.lost_results > 0, max(0, self.lost_results - 1)

        def run() -> None:
            time.sleep(delay_s)
            result = work()
            result = {"status": "ok", "output": "", "error": None} if lost else result
            self._tasks[task_id] = {"id": task_id, "status": "completed", "result": json.dumps(result)}

        self._tasks[task_id] = {"id": task_id, "status": "new", "result": None}
        worker = threading.Thread(target=run)
        worker.start()
        self._workers.append(worker)
        return {"task_id": task_id, "status": "OK", "error": None}
