"""One logged-in SSH connection, through a jump host if need be."""

import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

import paramiko

from connectors.errors import TransientError
from connectors.route import BEST_EFFORT, Route
from connectors.ssh import keys
from connectors.ssh.known_hosts import KnownHost
from connectors.ssh.login import Host, Login

# paramiko logs a traceback for each failure that it also raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

# As much as Linux's send buffer. sshd reads a whole window ahead, at a cost that grows as its square.
_WINDOW_BYTES = 4 << 20
_FASTEST_CIPHER = "aes128-gcm@openssh.com"
BREAKS = (OSError, EOFError, paramiko.SSHException)


class ConnectionLostError(TransientError):
    """The connection broke or fell silent."""


class Connection:
    def __init__(self, login: Login, route: Route = BEST_EFFORT) -> None:
        self._login = login
        self._transports: list[paramiko.Transport] = []
        self.closed_by_us = False
        first = login.jump or login
        began = time.monotonic()
        try:
            self.socket = route.connect(first.host, first.port, login.timeout_s)
        except OSError as error:
            raise TransientError(f"{first.host}:{first.port} cannot be reached by SSH: {error}") from error
        self.rtt_s = time.monotonic() - began
        try:
            _tune(self.socket, login.timeout_s)
            self._log_in(first, cast(socket.socket, _ReadAhead(self.socket)))
            if login.jump:
                target = (login.host, login.port)
                tunnel = self._transports[0].open_channel(
                    "direct-tcpip", target, ("", 0), timeout=login.timeout_s
                )
                self._log_in(login, cast(socket.socket, _Tunnel(tunnel)))
        except BaseException as error:
            self.close()
            if isinstance(error, BREAKS):
                raise TransientError(f"Logging in to {login.host}:{login.port} failed: {error!r}") from error
            raise

    def _log_in(self, host: Host, wire: socket.socket) -> None:
        key = keys.load_key(host)
        known = KnownHost(self._login.known_hosts, host)
        transport = paramiko.Transport(wire, default_window_size=_WINDOW_BYTES)
        self._transports.append(transport)
        transport.banner_timeout = transport.handshake_timeout = self._login.timeout_s
        transport.auth_timeout = 2 * self._login.timeout_s  # After our deadline, or it looks like a refusal.
        options = transport.get_security_options()
        options.key_types = known.preferring_known(tuple(options.key_types))
        options.ciphers = sorted(options.ciphers, key=lambda cipher: cipher != _FASTEST_CIPHER)
        with self._deadline():
            transport.start_client()
            known.check(transport.get_remote_server_key())
            try:
                transport.auth_publickey(host.user, key)
            except paramiko.AuthenticationException:
                if not transport.is_active():
                    raise
        if not transport.is_authenticated():
            raise keys.refusal(host)

    @property
    def alive(self) -> bool:
        return all(transport.is_active() for transport in self._transports)

    def start(self, command: str) -> paramiko.Channel:
        with self._deadline():
            channel = self._transports[-1].open_session()
            channel.exec_command(command)
        return channel

    def send_ignored(self, size: int) -> None:
        """A packet that the server ignores (RFC 4253, 11.2)."""
        self._transports[-1].send_ignore(size)

    @contextmanager
    def _deadline(self) -> Iterator[None]:
        """Several of paramiko's waits have no time limit, but all end with the connection."""
        timer = threading.Timer(self._login.timeout_s, self.close)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def close(self) -> None:
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)  # First, so that nothing below waits on a dead peer.
        for transport in self._transports:
            with suppress(*BREAKS):
                transport.close()
        self.socket.close()


class _ReadAhead:
    """paramiko asks the socket twice for each packet, and each time lets all other threads go first."""

    def __init__(self, wire: socket.socket) -> None:
        self._wire = wire
        self._unread = memoryview(b"")

    def recv(self, count: int) -> bytes:
        unread = self._unread or memoryview(self._wire.recv(1 << 19))
        self._unread = unread[count:]
        return bytes(unread[:count])

    def __getattr__(self, name: str) -> Any:
        return getattr(self._wire, name)


class _Tunnel:
    """A channel fails to close once its gateway has gone, which would crash the thread that reads it."""

    def __init__(self, channel: paramiko.Channel) -> None:
        self._channel = channel

    def close(self) -> None:
        with suppress(*BREAKS):
            self._channel.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._channel, name)


def _tune(wire: socket.socket, timeout_s: float) -> None:
    """Probes keep firewalls open while we wait for a shot, and the user timeout finds a black hole."""
    wire.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    probe_s = max(1, round(timeout_s / 2))
    options = {
        "TCP_NODELAY": 1,
        "TCP_KEEPIDLE": probe_s,
        "TCP_KEEPINTVL": probe_s,
        "TCP_USER_TIMEOUT": round(timeout_s * 1000),
    }
    for name, value in options.items():
        if hasattr(socket, name):
            wire.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
