"""Ports on loopback for the servers that we start."""

import errno
import os
import secrets
import socket
from collections import deque

_PORTS = range(10_000, 25_000)
"""Below those that Linux hands to any connection, or to a server that asks for port 0."""
_CLAIMS_KEPT = 64
_claims: deque[int] = deque()


def free_port(kind: socket.SocketKind = socket.SOCK_STREAM) -> int:
    """Its server may bind it much later. Meanwhile an abstract socket keeps our other processes off it."""
    while True:
        port = secrets.choice(_PORTS)
        with socket.socket(type=kind) as probe, socket.socket(socket.AF_UNIX) as claim:
            try:
                claim.bind(f"\0intershot port {port}")
                probe.bind(("127.0.0.1", port))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    continue
                raise
            _claims.append(claim.detach())
        if len(_claims) > _CLAIMS_KEPT:
            os.close(_claims.popleft())
        return port


def is_listening(port: int, host: str = "127.0.0.1") -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
