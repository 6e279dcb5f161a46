"""The mdsip protocol's messages: a 48-byte header, then one scalar or array."""

import math
import struct
import zlib
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Datum: TypeAlias = NDArray[Any] | bytes | None
"""What a message holds: numbers, an array of texts, one text, or nothing."""

HEADER = struct.Struct("<iiHBBBBBB8i")
MAX_BYTES = 2**31 - 1 - HEADER.size
MAX_DIMENSIONS = 8
PROTOCOL_VERSION = 3
EVENT_NOTICE = 99
SUBSCRIBE = "---EVENTAST---REQUEST---"

TEXT = 14
_IEEE_CLIENT = 2
_COMPRESSED = 0x20
_NUMBERS = dict(enumerate(map(np.dtype, "u1 u2 u4 u8 i1 i2 i4 i8 f4 f8 c8 c16".split()), start=2))  # noqa: SIM905
_CODES = {dtype: code for code, dtype in _NUMBERS.items()}
_NUMBERS |= {52: np.dtype("f4"), 53: np.dtype("f8"), 54: np.dtype("c8"), 55: np.dtype("c16")}
IEEE_CODES = {dtype: code for code, dtype in _NUMBERS.items()}
"""Outside a message's header, the older codes for floats mean VAX formats."""


class ProtocolError(OSError):
    """The other end does not speak mdsip, or has lost its place."""


@dataclass(frozen=True)
class Message:
    """A call is one message for the expression and one for each argument. A reply is one message."""

    status: int
    count: int
    index: int
    call_id: int
    dtype: int
    datum: Datum


def pack(datum: Datum, call_id: int, status: int = 0, count: int = 0, index: int = 0) -> bytes:
    if datum is None:
        return frame(b"", 0, 0, (), call_id, status, count, index)
    if isinstance(datum, bytes):
        return frame(datum, TEXT, len(datum) & 0xFFFF, (), call_id, status, count, index)
    dtype = TEXT if datum.dtype.kind == "S" else _CODES[datum.dtype]
    return frame(datum.tobytes(), dtype, datum.itemsize, datum.shape[::-1], call_id, status, count, index)


def frame(
    body: bytes,
    dtype: int,
    length: int = 0,
    dims: tuple[int, ...] = (),
    call_id: int = 0,
    status: int = 0,
    count: int = 0,
    index: int = 0,
) -> bytes:
    size, padded = HEADER.size + len(body), dims + (0,) * (MAX_DIMENSIONS - len(dims))
    return (
        HEADER.pack(size, status, length, count, index, call_id, dtype, _IEEE_CLIENT, len(dims), *padded)
        + body
    )


def login(username: bytes, status: int = 0, reply: bool = False) -> bytes:
    return frame(b"" if reply else username, TEXT, len(username), (PROTOCOL_VERSION,), status=status)


def take(received: bytearray) -> Message | None:
    """Remove the first message from `received`, if all of it is there."""
    if len(received) < HEADER.size:
        return None
    size, status, length, count, index, call_id, dtype, flags, rank, *dims = HEADER.unpack_from(received)
    if size < HEADER.size or rank > MAX_DIMENSIONS:
        raise ProtocolError("it sent something that is no mdsip message")
    if len(received) < size:
        return None
    body = received[HEADER.size : size]
    del received[:size]
    if flags & _COMPRESSED:
        try:
            body = bytearray(zlib.decompress(body[4:]))
        except zlib.error as error:
            raise ProtocolError("it sent a damaged message") from error
    return Message(
        status, count, index, call_id, dtype, elements(body, dtype, length, tuple(dims[:rank][::-1]))
    )


def elements(body: bytearray | memoryview, dtype: int, length: int, shape: tuple[int, ...]) -> Datum:
    if dtype == EVENT_NOTICE or (dtype == TEXT and (not shape or length == 0)):
        return bytes(body)
    element = np.dtype(f"S{length}") if dtype == TEXT else _NUMBERS.get(dtype)
    if element is None:
        return None
    if len(body) != math.prod(shape) * element.itemsize or min(shape, default=0) < 0:
        # A login is one text with a dimension; an array over 2 GiB comes with its dimensions and no data.
        return bytes(body) if dtype == TEXT else None
    return np.frombuffer(body, element).reshape(shape)
