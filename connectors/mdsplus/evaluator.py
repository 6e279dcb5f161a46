"""Evaluates calls with the full MDSplus package, for the parent process at the other end of stdin."""

import socket
import sys
from collections.abc import Iterator

import MDSplus
import numpy as np

from connectors.mdsplus import wire

_FAILED = 0


def serve(parent: socket.socket) -> None:
    messages = _messages(parent)
    next(messages)
    parent.sendall(wire.login(b"", status=1, reply=True))
    parts: list[wire.Datum] = []
    for message in messages:
        parts.append(message.datum)
        if len(parts) == message.count:
            status, datum = _evaluate(parts)
            parent.sendall(wire.pack(datum, message.call_id, status))
            parts = []


def _messages(parent: socket.socket) -> Iterator[wire.Message]:
    received = bytearray()
    while chunk := parent.recv(1 << 20):
        received += chunk
        while message := wire.take(received):
            yield message


def _evaluate(parts: list[wire.Datum]) -> tuple[int, wire.Datum]:
    try:
        value = MDSplus.tdi(*(part.decode() if isinstance(part, bytes) else part for part in parts))
        data = None if value is None else value.data()
    except MDSplus.MdsException as error:
        return getattr(error, "status", _FAILED), str(error).encode()
    if isinstance(data, str):
        return 1, data.encode()
    return 1, data if data is None or isinstance(data, bytes) else np.asarray(data)


if __name__ == "__main__":
    serve(socket.socket(fileno=sys.stdin.fileno()))
