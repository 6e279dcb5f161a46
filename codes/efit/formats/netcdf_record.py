"""Writes a classic netCDF file of one record, after Unidata's format specification.

Importing scipy's writer would double the engine's start-up, which every piece of a run waits for.
"""

import struct
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

_DIMENSIONS, _VARIABLES, _INT, _FLOAT = 10, 11, 4, 5
_NO_ATTRIBUTES = bytes(8)


def pack_record(record_dimension: str, variables: Mapping[str, tuple[str, NDArray[Any]]]) -> bytes:
    """Each variable is a 32-bit scalar or vector, with the name that a vector's dimension takes."""
    sizes = {record_dimension: 0} | {
        dimension: len(data) for dimension, data in variables.values() if data.ndim
    }
    numbers = {dimension: number for number, dimension in enumerate(sizes)}
    head = b"CDF\1" + _integers(1, _DIMENSIONS, len(sizes))
    head += b"".join(_name(dimension) + _integers(size) for dimension, size in sizes.items())
    head += _NO_ATTRIBUTES + _integers(_VARIABLES, len(variables))
    entries, blocks = [], []
    for name, (dimension, data) in variables.items():
        if data.ndim and data.shape != (sizes[dimension],):
            raise ValueError(f"{name} does not fit {dimension}, of size {sizes[dimension]}")
        axes = _integers(2, 0, numbers[dimension]) if data.ndim else _integers(1, 0)
        kind, stored = (_INT, ">i4") if data.dtype.kind == "i" else (_FLOAT, ">f4")
        entries.append(_name(name) + axes + _NO_ATTRIBUTES + _integers(kind, 4 * data.size))
        blocks.append(data.astype(stored).tobytes())
    # Each entry ends in the place of its data, which follow the header.
    place = len(head) + sum(len(entry) + 4 for entry in entries)
    for entry, block in zip(entries, blocks, strict=True):
        head += entry + _integers(place)
        place += len(block)
    return head + b"".join(blocks)


def _integers(*values: int) -> bytes:
    return struct.pack(f">{len(values)}i", *values)


def _name(text: str) -> bytes:
    encoded = text.encode()
    return _integers(len(encoded)) + encoded + bytes(-len(encoded) % 4)
