"""Runs sh scripts over SSH, in one round trip each on channels that were opened ahead."""

import io
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

import paramiko

from connectors.errors import NeedsPersonError, PermanentError, TransientError
from connectors.route import BEST_EFFORT, Route
from connectors.shell import Completed
from connectors.ssh.connection import BREAKS, Connection, ConnectionLostError
from connectors.ssh.login import Login
from connectors.ssh.warming import warm_up

# Any login shell, csh too, can run this. The script then comes as one line on stdin, which `read` takes byte
# by byte and so leaves the script's own input behind it. The mark divides banners from the answer.
_AWAIT_SCRIPT = (
    """exec sh -c 'IFS= read -r s && m=intershot && echo $m-begins && echo $m-begins >&2 """
    """&& eval "$(printf %b "$s")"'"""
)
_MARK = b"intershot-begins\n"
_SPARE_CHANNELS = 3
_SCRIPT_SILENCE_S = 180  # sbatch retries a busy controller for two minutes.
_MAX_ANSWER_BYTES = 16 << 20
_MAX_STDERR_BYTES = 2000


class SshShell:
    """Logs in when first needed, and again when the connection has died. Threads may share it."""

    def __init__(self, login: Login, route: Route = BEST_EFFORT) -> None:
        self.login = login
        self.route = route
        self._lock = threading.Lock()
        self._connection: Connection | None = None
        self._spares: list[paramiko.Channel] = []

    def connect(self) -> None:
        """Log in and start login shells, so that the next few scripts wait for neither."""
        connection = self._connected()
        with ThreadPoolExecutor(_SPARE_CHANNELS) as pool:
            wanted = range(_SPARE_CHANNELS - len(self._spares))
            for opening in [pool.submit(connection.start, _AWAIT_SCRIPT) for _ in wanted]:
                with suppress(*BREAKS):  # A server may allow fewer sessions.
                    self._spares.append(opening.result())

    def warm_up(self, within_s: float, *, back: bool = False) -> None:
        """Get one way ready for data that comes no sooner than that. It returns at once."""
        if connection := self._connection:
            threading.Thread(target=partial(warm_up, connection, within_s, back=back), daemon=True).start()

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.closed_by_us = True
                self._connection.close()
            self._connection = None

    def run(self, script: str, stdin: bytes = b"") -> Completed:
        with closing(self._start(script, stdin)) as session:
            session.channel.settimeout(_SCRIPT_SILENCE_S)
            stdout = session.stdout.read(_MAX_ANSWER_BYTES + 1)
            if len(stdout) > _MAX_ANSWER_BYTES:
                raise PermanentError(f"{self.login.host} answered with over {_MAX_ANSWER_BYTES >> 20} MiB")
            return Completed(session.exit_status(), stdout, session.stderr())

    @contextmanager
    def stream(self, script: str) -> Iterator[io.BufferedIOBase]:
        """What a long script prints, as it comes. It must not be silent for the login's `timeout_s`."""
        with closing(self._start('eval "$(cat)"', script.encode())) as session:
            try:
                yield session.stdout
            except ConnectionLostError:
                session.connection.close()
                raise
            if session.at_end:
                Completed(session.exit_status(), b"", session.stderr()).checked("Following the job")

    def _connected(self) -> Connection:
        with self._lock:
            if self._connection is None or not self._connection.alive:
                if self._connection:
                    self._connection.close()
                self._spares = []
                self._connection = Connection(self.login, self.route)
            return self._connection

    def _start(self, script: str, stdin: bytes) -> "_Session":
        line = f"export LC_MESSAGES=C\n{script}".replace("\\", "\\\\").replace("\n", "\\n")
        request = line.encode() + b"\n" + stdin
        earlier, connection = self._connection, self._connected()
        try:
            return self._start_on(connection, request)
        except (ConnectionLostError, NeedsPersonError):
            if connection is not earlier or connection.closed_by_us:
                raise
        return self._start_on(self._connected(), request)

    def _start_on(self, connection: Connection, request: bytes) -> "_Session":
        try:
            with self._lock:
                channel = self._spares.pop(0) if self._spares else None
            if channel is None or channel.closed:
                channel = connection.start(_AWAIT_SCRIPT)
            return _Session(connection, channel, self.login, request)
        except paramiko.ChannelException as error:
            raise TransientError(f"{self.login.host} allows no more SSH sessions: {error}") from error
        except (*BREAKS, ConnectionLostError) as error:
            connection.close()
            raise ConnectionLostError(f"The SSH connection to {self.login.host} broke: {error}") from error


class _Session(io.RawIOBase):
    """A script that has begun. Its stderr is drained meanwhile, as it shares stdout's flow-control window."""

    def __init__(
        self, connection: Connection, channel: paramiko.Channel, login: Login, request: bytes
    ) -> None:
        self.connection = connection
        self.channel = channel
        self.at_end = False
        self.stdout = io.BufferedReader(self, 1 << 20)
        self._login = login
        self._stderr = b""
        channel.settimeout(login.timeout_s)
        self._draining = threading.Thread(target=self._drain_stderr, daemon=True)
        self._draining.start()
        self._send(request)
        self._skip_banners()

    def _send(self, request: bytes) -> None:
        sent = 0
        try:
            while sent < len(request) and (count := self.channel.send(request[sent : sent + 32768])):
                sent += count
            self.channel.shutdown_write()
        except OSError:
            if not self.channel.closed:  # A script that failed early has its own story to tell.
                raise

    def _skip_banners(self) -> None:
        banners = bytearray()
        while not banners.endswith(_MARK):
            line = self.stdout.readline(65536)
            banners += line
            if not line or len(banners) > _MAX_ANSWER_BYTES:
                said = f"{banners[-500:].decode(errors='replace')} {'' if line else self.stderr()}".strip()
                self.close()
                raise NeedsPersonError(
                    f"The account {self._login.user}@{self._login.host} does not run sh: {said}",
                    "Give it a login shell whose start-up files neither exit nor read input.",
                )

    def _drain_stderr(self) -> None:
        while True:
            try:
                data = self.channel.recv_stderr(1 << 20)
            except TimeoutError:
                continue
            except BREAKS:
                return
            if not data:
                return
            self._stderr = (self._stderr + data)[-_MAX_STDERR_BYTES:]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self.channel.recv(len(buffer))
        except BREAKS as error:
            raise ConnectionLostError(f"{self._login.host} fell silent") from error
        if not data:
            self.exit_status()  # An end without one is a broken connection.
            self.at_end = True
        buffer[: len(data)] = data
        return len(data)

    def exit_status(self) -> int:
        self.channel.status_event.wait(self._login.timeout_s)
        if self.channel.exit_status < 0:
            raise ConnectionLostError(f"The SSH session on {self._login.host} was cut off")
        return self.channel.exit_status

    def stderr(self) -> str:
        self._draining.join(self._login.timeout_s)
        return self._stderr.decode(errors="replace").rpartition(_MARK.decode())[2].strip()

    def close(self) -> None:
        with suppress(*BREAKS):
            self.channel.close()
        super().close()
