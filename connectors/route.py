"""How a TCP connection is to be routed, marked and paced."""

import socket
import struct
import sys
from dataclasses import dataclass

_SO_MAX_PACING_RATE = 47  # Linux's; the socket module does not name it.


@dataclass(frozen=True)
class Route:
    """By default: unmarked, between the usual addresses, and as fast as TCP goes."""

    dscp: int = 0
    """The code point of the packets that we send. The server's host marks the replies."""
    local_address: str | None = None
    """The address to send from, such as our end of a circuit."""
    remote_address: str | None = None
    """The address to connect to in place of the host's own. The host is still known by its name."""
    rate_mbps: float | None = None
    """The rate to hold, in megabits of payload a second."""
    answer_s: float | None = None
    """How long to wait for the connection to be accepted, where there is another way to try."""

    def connect(self, host: str, port: int, timeout_s: float) -> socket.socket:
        """Like `socket.create_connection`, but the SYN is marked too: a server that reflects copies that."""
        failure = OSError(f"{host} has no address")
        for family, kind, _, _, address in socket.getaddrinfo(
            self.remote_address or host, port, type=socket.SOCK_STREAM
        ):
            try:
                return self._connect(socket.socket(family, kind), address, timeout_s)
            except OSError as error:
                failure = error
        raise failure

    def _connect(self, wire: socket.socket, address: tuple[object, ...], timeout_s: float) -> socket.socket:
        try:
            if self.dscp and wire.family == socket.AF_INET6:
                wire.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_TCLASS, self.dscp << 2)
            elif self.dscp:
                wire.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, self.dscp << 2)
            if self.rate_mbps:
                pace(wire, self.rate_mbps * 1e6 / 8)
            if self.local_address:
                wire.bind((self.local_address, 0))
            wire.settimeout(min(timeout_s, self.answer_s or timeout_s))
            wire.connect(address)
            wire.settimeout(timeout_s)
        except BaseException:
            wire.close()
            raise
        return wire


BEST_EFFORT = Route()


def pace(wire: socket.socket, bytes_per_s: float | None) -> None:
    """Have the kernel space this socket's packets, so that no burst overruns a switch. Only Linux can."""
    if sys.platform == "linux":
        rate = max(1, round(bytes_per_s)) if bytes_per_s else -1
        wire.setsockopt(socket.SOL_SOCKET, _SO_MAX_PACING_RATE, struct.pack("l", rate))
