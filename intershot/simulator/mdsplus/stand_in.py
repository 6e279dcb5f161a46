"""A server that speaks mdsip on loopback, for machines without MDSplus."""

import argparse
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from connectors.errors import IntershotError
from connectors.mdsplus import wire
from connectors.mdsplus.events import send_event, wire_name
from intershot.simulator.mdsplus.context import Context
from intershot.simulator.mdsplus.failures import Crash, Failure, status
from intershot.simulator.mdsplus.interpreter import Interpreter
from intershot.simulator.mdsplus.store import Store
from intershot.simulator.mdsplus.values import array, data, int32, text

_NOTICE_PAYLOAD_BYTES = 12


@dataclass
class Subscription:
    client: "Client"
    name: bytes
    notice: bytearray


class StandIn(socketserver.ThreadingTCPServer):
    """It evaluates one call at a time. With `shared`, clients share their open trees, as on `mdsip -m`."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(
        self, home: Path, port: int, event_port: int, shared: bool = False, host: str = "127.0.0.1"
    ) -> None:
        self.store = Store(home / "stand-in.sqlite")
        self.shared_context = Context(self.store, is_shared=True) if shared else None
        self.turn = threading.Lock()
        self.subscriptions: list[Subscription] = []
        self._event_port = event_port
        super().__init__((host, port), Client)

    def set_event(self, name: str, payload: bytes) -> None:
        send_event(name, payload, "127.0.0.1", self._event_port)
        for subscription in self.subscriptions:
            if subscription.name == wire_name(name):
                # The real server fills in the payload after it has made the notice.
                subscription.client.notify(wire.frame(bytes(subscription.notice), wire.EVENT_NOTICE))
                kept = payload[:_NOTICE_PAYLOAD_BYTES]
                subscription.notice[: len(kept)] = kept


class Client(socketserver.BaseRequestHandler):
    server: StandIn
    request: socket.socket

    def setup(self) -> None:
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._received = bytearray()
        self._sending = threading.Lock()
        context = self.server.shared_context or Context(self.server.store)
        self._interpreter = Interpreter(context, self.server.set_event)

    def handle(self) -> None:
        with suppress(OSError, Crash):
            messages = self._messages()
            if (user := next(messages, None)) is None:
                return
            self.request.sendall(wire.login(np.asarray(user.datum).tobytes(), status=1, reply=True))
            parts: list[Any] = []
            for message in messages:
                parts[message.index :] = [_wrapped(message.datum)]
                if len(parts) >= message.count:
                    reply = self._answer(parts, message.call_id)
                    self._received.clear()  # As a real server does with calls that were sent ahead.
                    with self._sending:
                        self.request.sendall(reply)

    def finish(self) -> None:
        with self.server.turn:
            self.server.subscriptions = [
                kept for kept in self.server.subscriptions if kept.client is not self
            ]

    def notify(self, notice: bytes) -> None:
        """A subscriber that does not read loses notices, and holds nobody up."""
        if self._sending.acquire(timeout=0.1):
            with suppress(OSError):
                self.request.send(notice, socket.MSG_DONTWAIT)
            self._sending.release()

    def _messages(self) -> Iterator[wire.Message]:
        while chunk := self.request.recv(1 << 18):
            self._received += chunk
            yield from iter(lambda: wire.take(self._received), None)

    def _answer(self, parts: list[Any], call_id: int) -> bytes:
        try:
            with self.server.turn:
                if isinstance(parts[0], bytes) and parts[0] == wire.SUBSCRIBE.encode():
                    return wire.pack(self._subscribe(*parts[1:]), call_id, status("MDSplusSUCCESS"))
                value = data(self._interpreter.execute(*parts))
            if isinstance(value, list | dict):
                raise Failure("TdiINVCLADSC")
            return wire.pack(value, call_id, status=1)
        except Failure as failure:
            return wire.pack(str(failure).encode(), call_id, failure.status)
        except IntershotError as error:
            return wire.pack(str(error).encode(), call_id, status("MDSplusERROR"))

    def _subscribe(self, name: Any, notice: Any) -> wire.Datum:
        self.server.subscriptions.append(
            Subscription(self, wire_name(text(name)), bytearray(array(notice).data))
        )
        return int32(len(self.server.subscriptions) - 1)


def _wrapped(datum: wire.Datum) -> wire.Datum:
    """A text's length is a 16-bit number."""
    return datum[: len(datum) & 0xFFFF] if isinstance(datum, bytes) else datum


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("port", type=int)
    parser.add_argument("event_port", type=int)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--shared", action="store_true", help="clients share open trees, as on mdsip -m")
    with StandIn(**vars(parser.parse_args())) as server:
        server.serve_forever()


if __name__ == "__main__":
    main()
