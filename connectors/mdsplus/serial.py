"""MDSplus's serialized descriptors, which carry lists, dictionaries and records as one array of bytes.

mdsthin's decoder takes quadratic time and misplaces the data of arrays with two or more dimensions.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from connectors.mdsplus import wire

SIGNAL = 195
WITH_UNITS = 211

_SCALAR, _DYNAMIC, _ARRAY, _RECORD, _CONTAINER = 1, 2, 4, 194, 196
_LIST, _DICTIONARY = 214, 216
_VAX_EXPONENT_BITS = {(10, 4): 8, (11, 8): 8, (27, 8): 11}
_HEAD = struct.Struct("<HBBI")
_ARRAY_HEAD = struct.Struct("<HBBIxxBBI")
_COLUMN_ORDER, _HAS_DIMENSIONS = 0x30, 0x40
_MAX_DEPTH = 32


@dataclass(frozen=True, eq=False)
class Record:
    """A compound value, such as a signal: its value, raw value and axes."""

    dtype: int
    parts: Sequence["Item"]


Item: TypeAlias = wire.Datum | Record | list[Any] | dict[bytes, Any]


def dumps(item: Item) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(_pieces(item)), np.uint8)


def loads(serialized: NDArray[Any] | bytes) -> Item:
    """Raises ValueError if it is malformed. A type that we have no use for becomes None."""
    try:
        return _load(np.frombuffer(serialized, np.uint8).data, 0)
    except (struct.error, TypeError, IndexError) as error:
        raise ValueError(f"malformed descriptor: {error}") from error


def _pieces(item: Item) -> list[bytes]:
    if item is None:
        return []
    if isinstance(item, bytes):
        return [_HEAD.pack(len(item), wire.TEXT, _SCALAR, _HEAD.size), item]
    if isinstance(item, Record):
        return _nest(_HEAD.pack(0, item.dtype, _RECORD, 0) + struct.pack("<I", len(item.parts)), item.parts)
    if isinstance(item, list | dict):
        dtype, parts = (_LIST, item) if isinstance(item, list) else (_DICTIONARY, [*chain(*item.items())])
        head = _ARRAY_HEAD.pack(4, dtype, _CONTAINER, _ARRAY_HEAD.size, _COLUMN_ORDER, 1, 4 * len(parts))
        return _nest(head, parts)
    dtype = wire.TEXT if item.dtype.kind == "S" else wire.IEEE_CODES[item.dtype]
    if item.ndim == 0:
        return [_HEAD.pack(item.itemsize, dtype, _SCALAR, _HEAD.size), item.tobytes()]
    start = _ARRAY_HEAD.size + (4 + 4 * item.ndim if item.ndim > 1 else 0)
    flags = _COLUMN_ORDER | (_HAS_DIMENSIONS if item.ndim > 1 else 0)
    head = _ARRAY_HEAD.pack(item.itemsize, dtype, _ARRAY, start, flags, item.ndim, item.nbytes)
    dimensions = struct.pack(f"<{1 + item.ndim}I", start, *item.shape[::-1]) if item.ndim > 1 else b""
    return [head, dimensions, item.tobytes()]


def _nest(head: bytes, parts: Sequence[Item]) -> list[bytes]:
    pieces = [_pieces(part) for part in parts]
    sizes = [sum(map(len, piece)) for piece in pieces]
    starts = accumulate(sizes, initial=len(head) + 4 * len(parts))
    offsets = [start if size else 0 for start, size in zip(starts, sizes, strict=False)]
    return [head, struct.pack(f"<{len(parts)}I", *offsets), *chain(*pieces)]


def _load(view: memoryview, depth: int) -> Item:
    length, dtype, kind, start = _HEAD.unpack_from(view)
    if kind in (_SCALAR, _DYNAMIC):
        return _elements(view[_HEAD.size : _HEAD.size + length], dtype, length, ())
    if kind == _RECORD:
        return Record(dtype, _parts(view, _HEAD.size + 4, view[_HEAD.size], depth))
    if kind not in (_ARRAY, _CONTAINER):
        return None
    flags, rank, size = _ARRAY_HEAD.unpack_from(view)[4:]
    if kind == _CONTAINER:
        parts: list[Any] = _parts(view, start or _ARRAY_HEAD.size, size // 4, depth)
        return dict(zip(parts[::2], parts[1::2], strict=True)) if dtype == _DICTIONARY else parts
    shape: tuple[int, ...] = (size // max(length, 1),)
    if flags & _HAS_DIMENSIONS:
        shape = struct.unpack_from(f"<{rank}I", view, _ARRAY_HEAD.size + 4)[::-1]
    return _elements(view[start : start + size], dtype, length, shape)


def _parts(view: memoryview, table: int, count: int, depth: int) -> list[Item]:
    if depth > _MAX_DEPTH:
        raise ValueError(f"descriptors are nested more than {_MAX_DEPTH} deep")
    offsets = struct.unpack_from(f"<{count}I", view, table)
    return [_load(view[offset:], depth + 1) if offset else None for offset in offsets]


def _elements(view: memoryview, dtype: int, length: int, shape: tuple[int, ...]) -> wire.Datum:
    if (dtype, length) in _VAX_EXPONENT_BITS:
        return _from_vax(view, length, _VAX_EXPONENT_BITS[dtype, length]).reshape(shape)
    return wire.elements(view, dtype, length, shape)


def _from_vax(view: memoryview, length: int, exponent_bits: int) -> NDArray[Any]:
    """Old trees hold VAX F, D and G floats: 16-bit words, the most significant first, for 0.1f * 2^e."""
    bits = np.frombuffer(view, "<u2").astype(">u2").view(f">u{length}")
    fraction_bits = 8 * length - 1 - exponent_bits
    negative = bits >> (8 * length - 1) == 1
    exponent = (bits >> fraction_bits).astype(np.int32) & (2**exponent_bits - 1)
    fraction = 0.5 + (bits & (2**fraction_bits - 1)) / 2 ** (fraction_bits + 1)
    values = np.ldexp(np.where(negative, -fraction, fraction), exponent - 2 ** (exponent_bits - 1))
    return np.where(exponent > 0, values, np.where(negative, np.nan, 0)).astype(f"f{length}")
