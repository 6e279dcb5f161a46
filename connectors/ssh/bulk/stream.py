"""One SSH connection with a shell on it, which takes commands a line at a time and answers them in order."""

import socket
import time
from collections.abc import Callable
from contextlib import suppress

from connectors.errors import IntershotError, NeedsPersonError
from connectors.route import Route
from connectors.shell import Completed
from connectors.ssh.connection import BREAKS, Connection, ConnectionLostError
from connectors.ssh.login import Login

# `read` takes a line byte by byte, and so leaves the command's own input behind it.
_SERVE = (
    """exec sh -c 'export LC_ALL=C; unset TAR_OPTIONS; echo; echo intershot-begins; """
    """while IFS= read -r s; do eval "$s" || exit; done'"""
)
_PACKET_BYTES = 32768 - 64  # The most that paramiko sends to sshd at once.
_MAX_LINE_BYTES = 1 << 16
_MAX_BANNER_LINES = 10_000
_RECEIVE_BYTES = 4 << 20


class Stream:
    def __init__(self, login: Login, route: Route) -> None:
        self._host = login.host
        self._unread = bytearray()
        self._moved_bytes = 0
        self.connection = Connection(login, route)
        try:
            _widen(self.connection.socket)
            began = time.monotonic()
            self._channel = self.connection.start(_SERVE)
            self.rtt_s = (time.monotonic() - began) / 2
            self._channel.settimeout(login.timeout_s)
            if not any(self.line() == "intershot-begins" for _ in range(_MAX_BANNER_LINES)):
                raise NeedsPersonError(f"{login.host} does not run sh", "Give the account a login shell.")
            self._channel.settimeout(None)
            self._window_bytes: int = self._channel.out_window_size
        except BaseException as error:
            self.close()
            if isinstance(error, BREAKS):
                raise ConnectionLostError(f"{login.host} opened no session: {error!r}") from error
            raise

    @property
    def alive(self) -> bool:
        return self.connection.alive and not self._channel.closed

    @property
    def delivered_bytes(self) -> int:
        """Both ways. sshd widens its window again by what it has passed on, which tells what arrived."""
        unconfirmed = self._window_bytes - self._channel.out_window_size
        return self._moved_bytes - unconfirmed + len(self._channel.in_buffer)

    def send(self, command: str, payload: bytes = b"", after: Callable[[int], None] | None = None) -> None:
        """`after` is called with the size of each packet, and may hold the next one back."""
        for data in (command.encode(errors="surrogateescape") + b"\n", payload):
            sent = 0
            while sent < len(data):
                try:
                    count = self._channel.send(data[sent : sent + _PACKET_BYTES])
                except BREAKS:
                    count = 0
                if not count:
                    raise self._end()
                sent += count
                self._moved_bytes += count
                if after:
                    after(count)

    def line(self) -> str:
        while (end := self._unread.find(b"\n", 0, _MAX_LINE_BYTES)) < 0:
            if len(self._unread) > _MAX_LINE_BYTES:
                raise ConnectionLostError(f"{self._host} answered with something that was not asked for")
            self._unread += self._receive(_MAX_LINE_BYTES)
        return self.read(end + 1)[:-1].decode(errors="surrogateescape")

    def read(self, count: int) -> bytes:
        chunks = [bytes(self._unread[:count])]
        del self._unread[:count]
        count -= len(chunks[0])
        while count:
            chunks.append(self._receive(count))
            count -= len(chunks[-1])
        return b"".join(chunks)

    def _receive(self, at_most: int) -> bytes:
        try:
            data = self._channel.recv(at_most)
        except BREAKS:
            data = b""
        if not data:
            raise self._end()
        self._moved_bytes += len(data)
        return data

    def _end(self) -> IntershotError:
        """Why nothing more can be sent or read: a command has failed, or else the connection."""
        self._channel.status_event.wait(1 if self.connection.alive else 0)
        if (status := self._channel.exit_status) > 0:
            stderr = self._channel.in_stderr_buffer.empty()[-2000:].decode(errors="replace").strip()
            try:
                Completed(status, b"", stderr).checked(f"The transfer on {self._host}")
            except IntershotError as error:
                return error
        return ConnectionLostError(f"An SSH connection to {self._host} broke")

    def close(self) -> None:
        with suppress(*BREAKS):
            self.connection.close()


def _widen(wire: socket.socket) -> None:
    """Linux widens a receive window only as fast as we read, and a sender takes that for a slow path.

    Raising the low-water mark widens it at once. So would SO_RCVBUF, but its cap is lower.
    """
    with suppress(OSError):
        wire.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, _RECEIVE_BYTES)
        wire.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, 1)
