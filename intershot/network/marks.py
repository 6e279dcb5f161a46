"""What can be seen of the marks on replies. We mark what we send; the other host marks what it sends."""

import re
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import product

from connectors.findings import Finding
from connectors.mdsplus.calls import Call
from connectors.mdsplus.channel import Channel
from connectors.route import Route
from connectors.ssh.bulk.stream import Stream
from connectors.ssh.login import Login
from intershot.facility.machine import Server
from intershot.facility.model import Facility

_REFLECT = "net.ipv4.tcp_reflect_tos=1"
_OWN_SOCKET = (
    'set -- $SSH_CONNECTION; echo $(PATH=$PATH:/usr/sbin ss -Htn --tos "sport = :$4 and dport = :$2" 2>&1)'
)


def dscps_to(facility: Facility, site: str | None = None) -> list[int]:
    """The code points that analyses mark with: of all, or of those that run on `site`."""
    return sorted({each.dscp for each in facility.analyses.values() if site in (None, *each.sites)} - {0})


def checks(facility: Facility) -> dict[str, Callable[[], Iterator[Finding]]]:
    """For `doctor`: one for each host and each code point that is sent to it."""
    found: dict[str, Callable[[], Iterator[Finding]]] = {}
    for name, site in facility.sites.items():
        for dscp in dscps_to(facility, name):
            if site.ssh:
                found[f"site {name}: mark {dscp}"] = partial(of_site, name, site.ssh, dscp)
    for (name, server), dscp in product(facility.mdsplus.servers.items(), dscps_to(facility)):
        found[f"mdsplus {name}: mark {dscp}"] = partial(of_server, name, server, dscp)
    return found


def of_site(name: str, login: Login, dscp: int) -> Iterator[Finding]:
    with closing(Stream(login, Route(dscp))) as stream:
        answer = []

        def exchange() -> None:
            stream.send(_OWN_SOCKET)
            answer.append(stream.line())

        arriving = arriving_dscp(stream.connection.socket, exchange)
    # An IPv6 socket has its mark in tclass, beside a tos of 0.
    leaving = max((int(ds, 16) >> 2 for ds in re.findall(r"(?:tos|tclass):(\w+)", answer[0])), default=None)
    seen = [] if leaving is None else [f"sshd marks its replies {leaving}"]
    seen.append(_arrival(arriving))
    if leaving is not None and arriving not in (None, leaving):
        seen.append("a router or gateway changes them")
    if (leaving if leaving is not None else arriving) not in (None, dscp):
        seen.append(
            f"for priority both ways, the site needs `IPQoS {dscp << 2:#x}`, or `IPQoS none` and {_REFLECT}"
        )
    yield _finding(f"site {name}", dscp, seen)


def of_server(name: str, server: Server, dscp: int) -> Iterator[Finding]:
    with closing(Channel(server.address, server.timeout_s, server.user, Route(dscp))) as channel:
        arriving = arriving_dscp(channel.socket, lambda: channel.ask(Call("1")))
    seen = [_arrival(arriving)]
    if arriving != dscp:
        seen.append(f"signals have priority only if the server has {_REFLECT}")
    if server.tree_path:
        seen.append("the distributed client's reads are never marked")
    yield _finding(f"mdsplus {name}", dscp, seen)


def _arrival(dscp: int | None) -> str:
    if dscp is None:
        return "how replies arrive cannot be seen, which takes IPv4, Linux and CAP_NET_RAW"
    return f"replies arrive marked {dscp}"


def _finding(subject: str, dscp: int, seen: list[str]) -> Finding:
    """Never a fault: runs work without marks, and the other host is seldom the facility's to change."""
    return Finding(f"{subject}: mark {dscp}", True, "; ".join(seen))


def arriving_dscp(wire: socket.socket, exchange: Callable[[], object]) -> int | None:
    """The code point of the last packet that `exchange` draws from the peer. TCP's sockets do not tell it."""
    peer, own, dscp = wire.getpeername(), wire.getsockname(), None
    with ExitStack() as stack:
        copies = None
        if wire.family == socket.AF_INET:
            with suppress(PermissionError):
                copies = stack.enter_context(socket.socket(wire.family, socket.SOCK_RAW, socket.IPPROTO_TCP))
                copies.connect((peer[0], 0))
        exchange()
        with suppress(BlockingIOError):
            while copies:
                header = copies.recv(64, socket.MSG_DONTWAIT)
                if header[(header[0] & 15) * 4 :].startswith(peer[1].to_bytes(2) + own[1].to_bytes(2)):
                    dscp = header[1] >> 2
    return dscp
