"""What TDI's values are made of: data, units and axes. Nodes have been read by the time they get here."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from connectors.mdsplus import wire
from connectors.mdsplus.serial import SIGNAL, WITH_UNITS, Record
from intershot.simulator.mdsplus.failures import Failure

PATH, EXPRESSION, RANGE = 193, 199, 201
"""Kinds of record: a node's path; an expression's text and arguments; a begin, an end and a step."""
NO_UNITS = b" "

_MAX_RANGE = 10**8


def is_a(value: Any, dtype: int) -> bool:
    return isinstance(value, Record) and value.dtype == dtype


def data(value: Any) -> Any:
    if is_a(value, RANGE):
        begin, end, step = (data(part) for part in value.parts)
        step = np.int32(1) if step is None else step
        count = max(int(np.floor((end - begin) / step + 1e-6)) + 1, 0)
        if count > _MAX_RANGE:
            raise Failure("TdiTOO_BIG")
        return (begin + step * np.arange(count)).astype(common_type(begin, end, step))
    return data(value.parts[0]) if isinstance(value, Record) else value


def array(value: Any) -> NDArray[Any]:
    if not isinstance(found := data(value), np.ndarray | bytes):
        raise Failure("TdiINVDTYDSC")
    return np.asarray(found)


def int32(value: ArrayLike) -> NDArray[np.int32]:
    return np.asarray(value, np.int32)


def integer(value: Any) -> int:
    return int(array(value).item())


def text(value: Any) -> str:
    if not isinstance(found := data(value), bytes):
        raise Failure("TdiINVDTYDSC")
    return found.decode("latin-1")


def texts(items: list[bytes]) -> wire.Datum:
    width = max(map(len, items))
    return np.array([item.ljust(width) for item in items])


def is_text(value: Any) -> bool:
    found = data(value)
    return isinstance(found, bytes) or (isinstance(found, np.ndarray) and found.dtype.kind == "S")


def units(value: Any) -> Any:
    if is_a(value, WITH_UNITS):
        return data(value.parts[1])
    return units(value.parts[0]) if is_a(value, SIGNAL) else NO_UNITS


def axes(value: Any) -> list[Any]:
    if is_a(value, WITH_UNITS):
        return axes(value.parts[0])
    return list(value.parts[2:]) if is_a(value, SIGNAL) else []


def dim_of(value: Any, index: Any = None) -> Any:
    n, own = 0 if index is None else integer(index), axes(value)
    if 0 <= n < len(own) and own[n] is not None:
        return own[n]
    shape = np.shape(data(value))[::-1]
    if not 0 <= n < len(shape):
        raise Failure("TdiBAD_INDEX" if shape else "TdiINVCLADSC")
    return Record(RANGE, [int32(0), int32(shape[n] - 1), None])


def rebuilt(numbers: Any, unit: Any, own_axes: list[Any]) -> Any:
    value = numbers if unit == NO_UNITS else Record(WITH_UNITS, [numbers, unit])
    return Record(SIGNAL, [value, None, *own_axes]) if own_axes else value


def common_type(*numbers: Any) -> np.dtype[Any]:
    """Unlike numpy, TDI does not widen a float to hold an integer."""
    floats = [number for number in numbers if number.dtype.kind in "fc"]
    return np.result_type(*(number.dtype for number in floats or numbers))


def kind(value: Any) -> int:
    if isinstance(value, Record):
        return value.dtype
    return 0 if value is None else wire.TEXT if is_text(value) else wire.IEEE_CODES[value.dtype]


def subscript(value: Any, *indices: Any) -> Any:
    """A signal is indexed by its axes' values, and an array by position. The first index runs fastest."""
    numbers, own = array(value), axes(value)
    if len(indices) > numbers.ndim:
        raise Failure("TdiBAD_INDEX")
    kept, rank = own.copy(), numbers.ndim
    for n, index in reversed(list(enumerate(indices))):
        if index is None:
            continue
        along = array(own[n]) if n < len(own) else np.arange(numbers.shape[-1 - n])
        chosen = _positions(along, index)
        # A single index takes its dimension away only if no later one is left.
        if n == rank - 1 and chosen.size == 1 and not is_a(index, RANGE) and array(index).ndim == 0:
            chosen, rank = chosen.reshape(()), rank - 1
        numbers = np.asarray(np.take(numbers, chosen, axis=-1 - n))
        if n < len(own):
            kept[n : n + 1] = [rebuilt(along[chosen], units(own[n]), [])] if chosen.ndim else []
    return rebuilt(numbers, units(value), kept)


def _positions(along: NDArray[Any], index: Any) -> NDArray[Any]:
    """For each value wanted that is within the axis, the first sample at or after it."""
    if is_a(index, RANGE):
        begin, end, step = index.parts
        ends = along.min() if begin is None else begin, along.max() if end is None else end
        index = Record(RANGE, [*ends, step])
    wanted = array(index).ravel()
    return np.asarray(np.searchsorted(along, wanted[(wanted >= along.min()) & (wanted <= along.max())]))
