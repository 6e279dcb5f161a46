"""The streams to one host, kept open from one transfer to the next."""

import threading
import time
from dataclasses import replace

from connectors.route import Route
from connectors.ssh.bulk.stream import Stream
from connectors.ssh.connection import ConnectionLostError
from connectors.ssh.login import Login

_LOGINS_AT_ONCE = 8  # By default sshd starts to refuse at ten.


class Pool:
    def __init__(self, login: Login, route: Route) -> None:
        self.login, self.route = login, route
        self.idle: list[Stream] = []
        self.rtt_s = float("inf")
        self.proven_streams: int | None = None
        self._logins = threading.Semaphore(_LOGINS_AT_ONCE)
        self._lock = threading.Lock()
        self.closed = False

    def take(self) -> Stream | None:
        """An open stream, if there is one."""
        with self._lock:
            while self.idle:
                if (stream := self.idle.pop()).alive:
                    return stream
                stream.close()
        return None

    def log_in(self) -> Stream:
        with self._logins:
            if self.closed:
                raise ConnectionLostError(f"The streams to {self.login.host} have been closed")
            stream = Stream(self.login, replace(self.route, rate_mbps=None))
        self.rtt_s = min(self.rtt_s, stream.rtt_s)
        return stream

    def give_back(self, stream: Stream) -> None:
        with self._lock:
            if self.closed:
                stream.close()
            else:
                self.idle.append(stream)

    def ask(self, command: str, payload: bytes = b"") -> list[str]:
        """The lines that a command prints. It must be safe to repeat."""
        stream = self.take()
        try:
            return self._ask(stream or self.log_in(), command, payload)
        except ConnectionLostError:
            if stream is None:
                raise
        self._drop_idle()  # They died while nobody was looking.
        return self._ask(self.log_in(), command, payload)

    def _ask(self, stream: Stream, command: str, payload: bytes) -> list[str]:
        began = time.monotonic()
        try:
            stream.send(f"{{ {command}; }} && echo", payload)
            lines = list(iter(stream.line, ""))
        except BaseException:
            stream.close()
            raise
        self.rtt_s = min(self.rtt_s, time.monotonic() - began)
        self.give_back(stream)
        return lines

    def _drop_idle(self) -> None:
        while stream := self.take():
            stream.close()

    def close(self) -> None:
        with self._lock:
            self.closed = True
        self._drop_idle()
