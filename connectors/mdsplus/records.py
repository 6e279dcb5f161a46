"""Our values as the records that a node holds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from connectors.errors import PermanentError
from connectors.mdsplus import serial, wire
from connectors.signals import Signal

MAX_TEXT_BYTES = 32_000
"""Lengths wrap at 16 bits, which some clients take as signed. Longer text is stored in parts of this size."""
MAX_RECORD_BYTES = 2**30


def record_of(path: str, value: Signal | str | list[str]) -> serial.Item:
    try:
        if isinstance(value, Signal):
            return _signal(value)
        return _text(value.encode()) if isinstance(value, str) else _lines([line.encode() for line in value])
    except ValueError as error:
        raise PermanentError(f"{path} cannot be stored in MDSplus: {error}") from error


def text_in(datum: serial.Item) -> str | list[str] | None:
    """The inverse of `record_of`, but for spaces that end a list's lines. None if it is no text."""
    if isinstance(datum, bytes):
        return datum.decode(errors="replace")
    if not isinstance(datum, np.ndarray) or datum.dtype.kind != "S":
        return None
    if datum.itemsize == MAX_TEXT_BYTES:
        return datum.tobytes().rstrip(b"\0").decode(errors="replace")
    return [line.rstrip(b" ").decode(errors="replace") for line in datum.ravel().tolist()]


def _text(text: bytes) -> wire.Datum:
    if len(text) <= MAX_TEXT_BYTES:
        return text
    return _sized(np.frombuffer(text + bytes(-len(text) % MAX_TEXT_BYTES), f"S{MAX_TEXT_BYTES}"))


def _lines(lines: list[bytes]) -> wire.Datum:
    width = max([1, *map(len, lines)])
    if width >= MAX_TEXT_BYTES or width * len(lines) > MAX_RECORD_BYTES:
        raise ValueError(f"its longest line of {len(lines)} has {width} bytes; store it as one text")
    return np.array([line.ljust(width) for line in lines], f"S{width}")


def _signal(signal: Signal) -> serial.Item:
    value: serial.Item = _numbers(np.asarray(signal.data))
    if signal.units:
        value = serial.Record(serial.WITH_UNITS, [value, _text(signal.units.encode())])
    return serial.Record(serial.SIGNAL, [value, None, *map(_signal, signal.axes)]) if signal.axes else value


def _numbers(data: NDArray[Any]) -> NDArray[Any]:
    dtype = np.dtype(np.uint8) if data.dtype == bool else data.dtype.newbyteorder("=")
    if dtype not in wire.IEEE_CODES:
        raise ValueError(f"it has no type for {data.dtype}")
    if data.ndim > wire.MAX_DIMENSIONS:
        raise ValueError(f"it has {data.ndim} dimensions, and the limit is {wire.MAX_DIMENSIONS}")
    return _sized(data).astype(dtype, copy=False)


def _sized(data: NDArray[Any]) -> NDArray[Any]:
    if data.nbytes > MAX_RECORD_BYTES:
        raise ValueError(f"it has {data.nbytes} bytes, and the limit is {MAX_RECORD_BYTES}")
    return data
