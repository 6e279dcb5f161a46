"""Where a classic netCDF file of one record keeps each variable, after Unidata's format specification.

A general reader spends 2 ms on an m-file's header, which is most of the time to parse a slice. A run's
m-files have few different headers, so each becomes a numpy record type once.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

_TYPES = {1: "i1", 2: "S1", 3: ">i2", 4: ">i4", 5: ">f4", 6: ">f8"}
_MOST_REMEMBERED = 256


@dataclass(frozen=True)
class Layout:
    header: bytes
    records: int
    stored: np.dtype[Any]
    """The whole file as one structure, without axes of the record's dimension or of `dim_scalar`."""
    native: np.dtype[Any]
    texts: list[str]


_remembered: dict[bytes, Layout] = {}


def layout_of(content: bytes) -> Layout:
    """Raises ValueError if the header is cut off or damaged."""
    key = content[:512]
    layout = _remembered.get(key)
    if layout is None or not content.startswith(layout.header):
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        try:
            layout = _remembered[key] = _Header(content).layout()
        except (LookupError, TypeError, OverflowError) as error:
            raise ValueError("damaged header") from error
    return layout


class _Header:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._position = 4

    def layout(self) -> Layout:
        offset_bytes = {b"\1": 4, b"\2": 8}[self._content[3:4]]
        records = self._number()
        dimensions = [(self._name(), self._number()) for _ in self._list()]
        self._skip_attributes()
        fields: Any = {}
        for _ in self._list():
            name = self._name()
            axes = [dimensions[self._number()] for _ in range(self._number())]
            shape = tuple(size for axis, size in axes if size and axis != "dim_scalar")
            self._skip_attributes()
            kind, _, offset = _TYPES[self._number()], self._number(), self._number(offset_bytes)
            fields[name] = (np.dtype(f"S{math.prod(shape)}" if kind == "S1" else (kind, shape)), offset)
        stored = np.dtype(fields)
        texts = [name for name, (kind, _) in fields.items() if kind.kind == "S"]
        return Layout(self._content[: self._position], records, stored, stored.newbyteorder("="), texts)

    def _take(self, size: int) -> bytes:
        start, self._position = self._position, self._position + size + -size % 4
        if self._position > len(self._content):
            raise ValueError("the header is cut off")
        return self._content[start : start + size]

    def _number(self, size: int = 4) -> int:
        return int.from_bytes(self._take(size))

    def _name(self) -> str:
        return self._take(self._number()).decode()

    def _list(self) -> range:
        self._take(4)
        return range(self._number())

    def _skip_attributes(self) -> None:
        for _ in self._list():
            self._name()
            self._take(np.dtype(_TYPES[self._number()]).itemsize * self._number())
