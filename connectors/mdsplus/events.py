"""Hears MDSplus events, by UDP or by subscription at a server, and sends them by UDP."""

import ipaddress
import re
import socket
import struct
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from connectors.errors import NeedsPersonError, PermanentError, TransientError
from connectors.mdsplus import wire
from connectors.mdsplus.calls import Call
from connectors.mdsplus.channel import Channel
from connectors.mdsplus.payloads import shots_in

MAX_DATAGRAM_BYTES = 4096
_DATAGRAMS_A_TURN = 1000
"""`receive` returns after this many, so that a flood cannot keep its caller from other work."""
_SUBSCRIPTION = struct.Struct("<16xQ8x")
"""The server echoes this in each notice. It fills the first 16 bytes; the client's own number follows."""


@dataclass(frozen=True)
class Heard:
    name: str
    """As the listener spelt it."""
    shots: tuple[int, ...]
    """The shot numbers that the payload may mean, the likeliest first."""
    payload: bytes


def wire_name(name: str) -> bytes:
    if not (packed := name.replace(" ", "").upper()) or not packed.isascii():
        raise PermanentError(f"{name!r} is no event name: it must be ASCII and not blank")
    return packed.encode()


def destination(name: str, address: str) -> str:
    """Where an event goes, given MDSplus's `mdsevent_address`: one address, a range, or `compat`."""
    setting = "225.0.0.0-255" if address.lower() == "compat" else address
    if parts := re.fullmatch(r"(\d+\.\d+\.\d+)\.(\d{1,3})(?:-(\d{1,3}))?", setting):
        low, high = int(parts[2]), int(parts[3] or parts[2])
        with suppress(ValueError):
            if low <= high <= 255:
                last = low + sum(wire_name(name)) % 256 * (high - low + 1) // 256
                return str(ipaddress.IPv4Address(f"{parts[1]}.{last}"))
    raise PermanentError(f"{address!r} is no event address: write a.b.c.d, a.b.c.low-high or compat")


def send_event(name: str, payload: bytes, address: str, port: int) -> None:
    datagram = b"".join(struct.pack(">I", len(part)) + part for part in (wire_name(name), payload))
    if len(datagram) > MAX_DATAGRAM_BYTES:
        raise PermanentError(f"The event {name} has {len(datagram)} bytes; the limit is {MAX_DATAGRAM_BYTES}")
    try:
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.sendto(datagram, (destination(name, address), port))
    except OSError as error:
        raise TransientError(f"The event {name} could not be sent to {address}: {error}") from error


class UdpEvents:
    """`interface` is the name or the IPv4 address of the one on which to join multicast groups."""

    def __init__(
        self,
        names: Iterable[str],
        address: str = "224.0.0.175",
        port: int = 4000,
        interface: str | None = None,
    ) -> None:
        self._names = _by_wire_name(names)
        hosts = {destination(name, address) for name in self._names.values()}
        groups = [host for host in hosts if ipaddress.IPv4Address(host).is_multicast]
        if len(hosts) > 1 and not groups:
            raise PermanentError(f"The range of event addresses {address} is not multicast")
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        try:
            self._socket.setblocking(False)
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**20)
            if groups:  # Every MDSplus program on this host binds the port. A unicast one cannot be shared.
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self._socket.bind(("" if len(hosts) > 1 else min(hosts, default="127.0.0.1"), port))
            for group in groups:
                self._socket.setsockopt(
                    socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, _membership(group, interface)
                )
        except OSError as error:
            self._socket.close()
            raise NeedsPersonError(
                f"Events at {address} port {port} cannot be heard: {error}",
                "Check the address, the port and the interface. Over 20 groups need a higher "
                "net.ipv4.igmp_max_memberships.",
            ) from error

    def fileno(self) -> int:
        return self._socket.fileno()

    def receive(self) -> list[Heard]:
        """What has arrived. Does not block."""
        heard = []
        with suppress(BlockingIOError):
            for _ in range(_DATAGRAMS_A_TURN):
                name, payload = _split(self._socket.recv(MAX_DATAGRAM_BYTES + 1))
                if name in self._names:
                    heard.append(Heard(self._names[name], shots_in(payload), payload))
        return heard

    def close(self) -> None:
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class TcpEvents:
    """Wake-ups only: the payload in a server's notice is the previous event's."""

    def __init__(
        self, server_address: str, names: Iterable[str], timeout_s: float = 30, username: str | None = None
    ) -> None:
        known = _by_wire_name(names)
        self._channel = Channel(server_address, timeout_s, username)
        self._names: dict[bytes, str] = {}
        try:
            for number, (packed, name) in enumerate(known.items(), start=1):
                token = _SUBSCRIPTION.pack(number)
                answer = self._channel.ask(Call(wire.SUBSCRIBE, packed, np.frombuffer(token, np.uint8)))
                answer.require(f"subscribe to the event {name}")
                self._names[token[16:]] = name
        except BaseException:
            self.close()
            raise

    def fileno(self) -> int:
        return self._channel.socket.fileno()

    def receive(self) -> list[Heard]:
        """What has arrived. Does not block. After a `TransientError`, subscribe anew."""
        tokens = [notice[16:] for notice in self._channel.take_notices() if isinstance(notice, bytes)]
        return [Heard(self._names[token], (), b"") for token in tokens if token in self._names]

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _by_wire_name(names: Iterable[str]) -> dict[bytes, str]:
    known: dict[bytes, str] = {}
    for name in names:
        if (twin := known.setdefault(wire_name(name), name)) != name:
            raise PermanentError(f"{twin!r} and {name!r} are the same event to MDSplus")
    return known


def _split(datagram: bytes) -> tuple[bytes, bytes]:
    """The name and the payload; a malformed datagram has neither."""
    name_end = 4 + int.from_bytes(datagram[:4])
    size = name_end + 4 + int.from_bytes(datagram[name_end : name_end + 4])
    if size != len(datagram) or size > MAX_DATAGRAM_BYTES:
        return b"", b""
    return datagram[4:name_end], datagram[name_end + 4 :]


def _membership(group: str, interface: str | None) -> bytes:
    try:
        return socket.inet_aton(group) + socket.inet_aton(interface or "0.0.0.0")
    except OSError:
        return socket.inet_aton(group) + struct.pack("4xi", socket.if_nametoindex(interface or ""))
