"""What the doubles of web APIs share: a JSON server on loopback that can be told to fail."""

import json
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit


@dataclass(frozen=True)
class Request:
    line: str
    """The method and the path, as in `GET /tasks/7`."""
    values: dict[str, Any]
    """From the query and the body."""
    authorization: str
    body: str = ""


class RefusalError(Exception):
    def __init__(self, status: int, **document: Any) -> None:
        self.status = status
        self.document = document


@dataclass
class _Fault:
    pattern: str
    status: int | None
    times: int
    takes_effect: bool


class JsonServer:
    """`routes` maps a pattern of request lines to a function of the request and the pattern's groups."""

    def __init__(self, routes: dict[str, Callable[..., object]]) -> None:
        self.requests: list[Request] = []
        self._routes = routes
        self._faults: list[_Fault] = []
        self._faults_lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"double": self}))
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def fail(self, pattern: str, status: int | None, times: int = 1, *, takes_effect: bool = False) -> None:
        """Answer the next matching requests with `status`, or by hanging up, perhaps after doing as asked."""
        self._faults.append(_Fault(pattern, status, times, takes_effect))

    def recover(self) -> None:
        self._faults = []

    def answer(self, request: Request) -> tuple[int | None, object]:
        self.requests.append(request)
        with self._faults_lock:
            fault = next((f for f in self._faults if f.times and re.match(f.pattern, request.line)), None)
            if fault:
                fault.times -= 1
        if not fault:
            return self._routed(request)
        if fault.takes_effect:
            self._routed(request)
        return fault.status, {"message": "The gateway failed"}

    def _routed(self, request: Request) -> tuple[int, object]:
        for pattern, route in self._routes.items():
            if match := re.fullmatch(pattern, request.line):
                try:
                    return 200, route(request, *match.groups())
                except RefusalError as refusal:
                    return refusal.status, refusal.document
        return 404, {"detail": "Not Found"}


class _Handler(BaseHTTPRequestHandler):
    double: JsonServer

    def _handle(self) -> None:
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        posted = json.loads(body) if "json" in self.headers.get_content_type() else dict(parse_qsl(body))
        values = dict(parse_qsl(address.query)) | posted
        authorization = self.headers.get("Authorization", "")
        request = Request(f"{self.command} {address.path}", values, authorization, body)
        status, document = self.double.answer(request)
        if status:
            plain = isinstance(document, bytes)
            content = document if isinstance(document, bytes) else json.dumps(document).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Content-Type", "text/plain" if plain else "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

    do_GET = do_POST = _handle

    def log_message(self, format: str, *args: Any) -> None:
        pass
