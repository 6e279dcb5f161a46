"""A double of Globus Auth and Transfer, whose collections are folders of this machine.

Its documents follow globus-sdk's source and canned replies. It has not been compared with the real service.
"""

import hashlib
import shutil
import threading
import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import uuid4

from intershot.simulator.json_server import JsonServer, RefusalError, Request

Document = dict[str, Any]
_TRANSFER_SCOPE = "urn:globus:auth:scope:transfer.api.globus.org:all"
_TASKS_AT_ONCE = 3


class GlobusDouble(JsonServer):
    """`transfer` is the table for a site whose folder is under `remote_root`. Attributes set faults."""

    def __init__(self, home: Path, remote_root: Path) -> None:
        operation = r"/v0.10/operation/endpoint/([\w-]+)"
        routes: dict[str, Callable[..., object]] = {
            "GET /v0.10/submission_id": lambda _: {"value": str(uuid4())},
            "POST /v0.10/(transfer|delete)": self._submit,
            r"GET /v0.10/task/([\w-]+)": lambda _, task_id: dict(self.tasks[task_id]),
            r"POST /v0.10/task/([\w-]+)/cancel": self._cancel,
            f"GET {operation}/stat": lambda request, collection: _entry(self._existing(request, collection)),
            f"GET {operation}/ls": self._ls,
            f"POST {operation}/rename": self._rename,
        }
        guarded = {pattern: self._for_bearers(route) for pattern, route in routes.items()}
        super().__init__({"POST /v2/oauth2/token": self._token, **guarded})
        self.condition = "OK"
        """Anything else holds tasks up: a `nice_status` such as CONNECT_FAILED, or INACTIVE."""
        self.fatal_error: str | None = None
        """The code with which tasks fail."""
        self.damaged_copies = 0
        """How many of the next copies arrive with a wrong byte."""
        self.grants_consent = True
        """Whether a token gets the `data_access` scope that the remote collection, a mapped one, needs."""
        self.secret = uuid4().hex
        self.tokens: dict[str, str] = {}
        self.tasks: dict[str, Document] = {}
        self._submitted: dict[str, str] = {}
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(_TASKS_AT_ONCE)
        self._workers: list[threading.Thread] = []
        self._client_id, local, self._remote = (str(uuid4()) for _ in range(3))
        self._roots = {local: home, self._remote: remote_root}
        home.mkdir(parents=True, exist_ok=True)
        (home / "secret").write_text(self.secret)
        self.transfer: Document = {
            "kind": "globus",
            "client_id": self._client_id,
            "client_secret": {"file": str(home / "secret")},
            "local": {"id": local, "root": str(home)},
            "remote": {"id": self._remote, "root": str(remote_root)},
            "staging": str(home / "staging"),
            "auth_url": self.url,
            "transfer_url": self.url,
        }

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        for task in self.tasks.values():
            _end(task, "CANCELED")
        for worker in self._workers:
            worker.join()

    def _token(self, request: Request) -> Document:
        if (
            request.authorization
            != "Basic " + b64encode(f"{self._client_id}:{self.secret}".encode()).decode()
        ):
            raise RefusalError(401, error="invalid_client")
        token = uuid4().hex
        self.tokens[token] = request.values["scope"] if self.grants_consent else _TRANSFER_SCOPE
        return {
            "access_token": token,
            "scope": _TRANSFER_SCOPE,
            "expires_in": 172800,
            "token_type": "Bearer",
            "resource_server": "transfer.api.globus.org",
            "other_tokens": [],
        }

    def _for_bearers(self, route: Callable[..., object]) -> Callable[..., object]:
        def guarded(request: Request, *groups: str) -> object:
            with self._lock:
                if request.authorization.removeprefix("Bearer ") not in self.tokens:
                    raise RefusalError(401, code="AuthenticationFailed", message="Token is not active")
                return route(request, *groups)

        return guarded

    def _path(self, request: Request, collection: str, path: str) -> Path:
        if collection not in self._roots:
            raise RefusalError(404, code="EndpointNotFound", message=f"No such endpoint '{collection}'")
        scope = f"{_TRANSFER_SCOPE}[*https://auth.globus.org/scopes/{collection}/data_access]"
        granted = self.tokens[request.authorization.removeprefix("Bearer ")]
        if collection == self._remote and scope not in granted:
            message = "Missing required data_access consent"
            raise RefusalError(403, code="ConsentRequired", message=message, required_scopes=[scope])
        if ".." in Path(path).parts:
            raise RefusalError(403, code="EndpointPermissionDenied", message="Path not allowed")
        return self._roots[collection] / path.lstrip("/")

    def _existing(self, request: Request, collection: str, key: str = "path") -> Path:
        path = self._path(request, collection, request.values[key])
        if not path.exists():
            raise RefusalError(404, code="NotFound", message="Path not found")
        return path

    def _ls(self, request: Request, collection: str) -> Document:
        entries = []
        for path in self._existing(request, collection).iterdir():
            with suppress(FileNotFoundError):  # A running job may have removed it.
                entries.append(_entry(path))
        return {"DATA_TYPE": "file_list", "DATA": entries}

    def _rename(self, request: Request, collection: str) -> Document:
        old = self._existing(request, collection, "old_path")
        new = self._path(request, collection, request.values["new_path"])
        if new.exists():
            raise RefusalError(409, code="Exists", message="The new path already exists")
        old.rename(new)
        return {"DATA_TYPE": "result", "code": "FileRenamed"}

    def _submit(self, request: Request, kind: str) -> Document:
        order = request.values
        if task_id := self._submitted.get(order["submission_id"]):
            return {"DATA_TYPE": f"{kind}_result", "code": "Duplicate", "task_id": task_id}
        [item] = order["DATA"]
        sides = ["source_", "destination_"] if kind == "transfer" else [""]
        paths = [self._path(request, order[f"{side}endpoint"], item[f"{side}path"]) for side in sides]
        task_id = self._submitted[order["submission_id"]] = str(uuid4())
        self.tasks[task_id] = {
            "DATA_TYPE": "task",
            "task_id": task_id,
            "type": kind.upper(),
            "status": "ACTIVE",
            "nice_status": "Queued",
            "is_paused": False,
            "fatal_error": None,
            "deadline": order.get("deadline") or (datetime.now(UTC) + timedelta(days=1)).isoformat(),
        }
        self._workers.append(threading.Thread(target=self._work, args=[self.tasks[task_id], order, paths]))
        self._workers[-1].start()
        return {"DATA_TYPE": f"{kind}_result", "code": "Accepted", "task_id": task_id}

    def _cancel(self, _: Request, task_id: str) -> Document:
        code = "Canceled" if _end(self.tasks[task_id], "CANCELED") else "TaskComplete"
        return {"DATA_TYPE": "result", "code": code}

    def _work(self, task: Document, order: Document, paths: list[Path]) -> None:
        """Like Globus, keep trying through every fault until the deadline."""
        with self._slots:
            while True:
                with self._lock:
                    if task["status"] in ("SUCCEEDED", "FAILED"):
                        return
                    self._step(task, order, paths)
                time.sleep(0.02)

    def _step(self, task: Document, order: Document, paths: list[Path]) -> None:
        if datetime.now(UTC) > datetime.fromisoformat(task["deadline"]):
            _end(task, "EXPIRED")
        elif self.fatal_error:
            _end(task, self.fatal_error)
        elif fault := self._try(order, *paths) if self.condition == "OK" else self.condition:
            status = "INACTIVE" if fault == "INACTIVE" else "ACTIVE"
            task.update(status=status, nice_status=fault, is_paused=fault == "PAUSED_BY_ADMIN")
        else:
            _end(task, None)

    def _try(self, order: Document, source: Path, target: Path | None = None) -> str | None:
        try:
            if target is None:
                if source.exists() or not order.get("ignore_missing"):
                    shutil.rmtree(source) if order.get("recursive") else source.unlink()
                return None
            content = source.read_bytes()
            damaged, self.damaged_copies = self.damaged_copies > 0, max(0, self.damaged_copies - 1)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(bytes([content[0] ^ 1]) + content[1:] if damaged else content)
        except OSError as error:
            return "FILE_NOT_FOUND" if isinstance(error, FileNotFoundError) else "PERMISSION_DENIED"
        md5 = hashlib.md5(content, usedforsecurity=False).hexdigest()
        stale = order["DATA"][0].get("external_checksum", md5) != md5
        return "VERIFY_CHECKSUM" if stale or (damaged and order.get("verify_checksum")) else None


def _entry(path: Path) -> Document:
    kind = "dir" if path.is_dir() else "file"
    return {"DATA_TYPE": "file", "name": path.name, "type": kind, "size": path.lstat().st_size}


def _end(task: Document, code: str | None) -> bool:
    if task["status"] in ("SUCCEEDED", "FAILED"):
        return False
    fatal_error = code and {"code": code, "description": code.lower().replace("_", " ")}
    task.update(status="FAILED" if code else "SUCCEEDED", nice_status=None, fatal_error=fatal_error)
    return True
