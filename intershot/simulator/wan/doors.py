"""Lets this machine's own loopback reach servers on the loopback of a namespace, without any route."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from connectors.errors import NeedsPersonError
from intershot.simulator.wan.namespace import Namespace

_LOOPBACK = "127.0.0.1"


@contextmanager
def door(port: int, inside: Namespace) -> Iterator[int]:
    """Meanwhile, connections to that port here go on to the same one inside. Port 0 picks a free one."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise NeedsPersonError(f"Port {port} cannot be used: {error.strerror}", "Choose another.") from error
    address = (_LOOPBACK, listener.getsockname()[1])

    def admit() -> None:
        with suppress(OSError), inside.entered():
            while True:
                threading.Thread(target=_relay, args=[listener.accept()[0], address], daemon=True).start()

    thread = threading.Thread(target=admit, daemon=True)
    thread.start()
    try:
        yield address[1]
    finally:
        listener.shutdown(socket.SHUT_RDWR)
        thread.join()
        listener.close()


def _relay(outer: socket.socket, address: tuple[str, int]) -> None:
    with suppress(OSError), outer, socket.create_connection(address) as inner:
        back = threading.Thread(target=_pour, args=[inner, outer], daemon=True)
        back.start()
        _pour(outer, inner)
        back.join()


def _pour(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
