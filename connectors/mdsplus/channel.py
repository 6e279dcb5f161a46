"""A logged-in socket to an mdsip server.

Calls cannot overlap: before each answer, a server throws away whatever else it has received.
"""

import getpass
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from connectors.errors import NeedsPersonError, PermanentError, TransientError
from connectors.mdsplus import wire
from connectors.mdsplus.calls import Answer, Call
from connectors.route import BEST_EFFORT, Route

_DEFAULT_PORT = 8000
_CHUNK_BYTES = 1 << 18
_NEAR_S = 0.003
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


def host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.netloc == address and parts.username is None:
            return parts.hostname.encode("idna").decode(), parts.port or _DEFAULT_PORT
    except ValueError:
        pass
    raise PermanentError(f"{address!r} is no MDSplus server's address: write host:port")


class Channel:
    """After any failure it is closed, because a late answer would be taken for the next call's."""

    def __init__(
        self, address: str, timeout_s: float, username: str | None = None, route: Route = BEST_EFFORT
    ) -> None:
        self._address = address
        self._timeout_s = timeout_s
        self._received = bytearray()
        self._call_id = 0
        self._notices: list[wire.Datum] = []
        began = time.monotonic()
        try:
            self.socket = self._open(route)
        except OSError as error:
            raise TransientError(f"MDSplus at {address} cannot be reached: {error}") from error
        self.is_near = time.monotonic() - began < _NEAR_S
        with self._closing_on_failure():
            self._tune()
            self._log_in(username or getpass.getuser())

    def ask(self, call: Call) -> Answer:
        self._call_id = self._call_id % 255 + 1
        with self._closing_on_failure():
            self.socket.settimeout(self._timeout_s)
            unsent = memoryview(call.pack(self._call_id))
            while unsent:  # With sendall the time-out would bound the whole transfer, not a silence.
                unsent = unsent[self.socket.send(unsent) :]
            while not (replies := self._read()):
                pass
            if [reply.call_id for reply in replies] != [self._call_id]:
                raise wire.ProtocolError("it answered another call")
        return Answer(replies[0].status, replies[0].datum)

    def check(self) -> None:
        """Raise `TransientError` if the server has gone since the last call. Does not block."""
        with self._closing_on_failure(), suppress(BlockingIOError):
            self.socket.setblocking(False)
            if self._read():
                raise wire.ProtocolError("it answered a call that was not made")

    def take_notices(self) -> list[wire.Datum]:
        """The notices of subscribed events that have come since the last time."""
        self.check()
        notices, self._notices = self._notices, []
        return notices

    def close(self) -> None:
        self.socket.close()

    def _open(self, route: Route) -> socket.socket:
        return route.connect(*host_and_port(self._address), self._timeout_s)

    def _tune(self) -> None:
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A connection idles between shots, long enough for a firewall to forget it.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in _KEEPALIVE.items():
            if hasattr(socket, option):
                self.socket.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)

    def _log_in(self, username: str) -> None:
        self.socket.sendall(wire.login(username.encode()))
        with self.socket.makefile("rb") as stream:
            reply = stream.read(wire.HEADER.size)
        if len(reply) < wire.HEADER.size:
            raise ConnectionError("it closed the connection")
        size, status, *_ = wire.HEADER.unpack(reply)
        if not wire.HEADER.size <= size <= wire.HEADER.size + len(username.encode()):
            raise NeedsPersonError(
                f"{self._address} is not an MDSplus server", "Check the address and the port."
            )
        if not status & 1:
            raise NeedsPersonError(
                f"MDSplus at {self._address} refused the user {username}",
                "Add this user and host to the server's mdsip.hosts.",
            )

    def _read(self) -> list[wire.Message]:
        if not (chunk := self.socket.recv(_CHUNK_BYTES)):
            raise ConnectionError("it closed the connection")
        self._received += chunk
        messages = list(iter(lambda: wire.take(self._received), None))
        self._notices += [message.datum for message in messages if message.dtype == wire.EVENT_NOTICE]
        return [message for message in messages if message.dtype != wire.EVENT_NOTICE]

    @contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise TransientError(f"MDSplus at {self._address} failed: {error}") from error
            raise
