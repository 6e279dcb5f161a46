"""A TCP relay on loopback, in front of a site, that can fall silent or cut a transfer."""

import socket
from contextlib import suppress
from threading import Event as Flag
from threading import Thread
from typing import Self


class Relay:
    def __init__(self, target_port: int) -> None:
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self.passing = Flag()
        """Cleared, it is a black hole that TCP's own time-outs cannot find: the relay still acknowledges."""
        self.passing.set()
        self.has_cut = Flag()
        self._bytes_left: dict[bool, float] = {True: float("inf"), False: float("inf")}

    def cut_after(self, size: int, *, towards_site: bool) -> None:
        """Break the connection that carries that many more bytes in that direction, once."""
        self.has_cut.clear()
        self._bytes_left[towards_site] = size

    def __enter__(self) -> Self:
        Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection(self._target) as site:
            back = Thread(target=self._pump, args=(site, client, False), daemon=True)
            back.start()
            self._pump(client, site, True)
            back.join()

    def _pump(self, source: socket.socket, sink: socket.socket, towards_site: bool) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                self.passing.wait()
                self._bytes_left[towards_site] -= len(data)
                if self._bytes_left[towards_site] < 0:
                    self._bytes_left[towards_site] = float("inf")
                    self.has_cut.set()
                    break
                sink.sendall(data)
        self.passing.wait()
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
