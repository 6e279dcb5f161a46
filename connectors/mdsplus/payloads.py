"""The shot number in an event's payload. Each kind of sender encodes it differently, and none says how."""

import re
from contextlib import suppress

import numpy as np

from connectors.mdsplus import serial
from connectors.mdsplus.names import MAX_PULSE

_TEXT = re.compile(rb"[ -~\t\r\n]+\0?")
_DIGITS = re.compile(rb"\s*(\d{1,10})(?![^\s\0])")


def shots_in(payload: bytes) -> tuple[int, ...]:
    """Every reading that is a pulse number, the likeliest first."""
    return tuple(dict.fromkeys(shot for shot in _readings(payload) if 0 < shot <= MAX_PULSE))


def _readings(payload: bytes) -> list[int]:
    if len(payload) < 2:  # TDI's setevent sends the low byte of a number, which may look like a digit.
        return []
    if (serialized := _serialized(payload)) is not None:
        return serialized
    # The dispatcher's int32, to which some facilities append text.
    binary = [int.from_bytes(payload[:4], "little", signed=True)] if len(payload) >= 4 else []
    if not _TEXT.fullmatch(payload):
        return binary
    if len(payload) != 4:
        return _digits(payload)
    return binary + _digits(payload) if payload.endswith(b"\0") else _digits(payload) + binary


def _digits(text: bytes) -> list[int]:
    return [int(found[1])] if (found := _DIGITS.match(text)) else []


def _serialized(payload: bytes) -> list[int] | None:
    """What Python's Event.setevent sends: one descriptor, whose data starts where its header ends."""
    if payload[3:8] in (b"\1\x08\0\0\0", b"\2\x08\0\0\0", b"\4\x10\0\0\0"):
        with suppress(ValueError):
            value = serial.loads(payload)
            if isinstance(value, bytes):
                return _digits(value)
            if isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind in "iuf":
                return [int(value.item())] if float(value.item()).is_integer() else []
        return []
    return None
