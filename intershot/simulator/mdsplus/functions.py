"""TDI's operators, and those of its functions that need no tree."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from connectors.mdsplus import serial
from connectors.mdsplus.serial import SIGNAL, WITH_UNITS, Record
from intershot.simulator.mdsplus import values
from intershot.simulator.mdsplus.failures import Failure
from intershot.simulator.mdsplus.values import NO_UNITS, RANGE, array, data, int32, integer


def _elementwise(operation: Callable[..., Any], *operands: Any) -> Any:
    """The result is as long as the shortest array, and keeps axes only if one operand alone has them."""
    arrays: list[Any] = [np.empty(0, np.int8) if operand is None else array(operand) for operand in operands]
    if any(numbers.dtype.kind == "S" for numbers in arrays):
        arrays = [np.strings.rstrip(texts) for texts in arrays]
    else:
        arrays = [numbers.astype(values.common_type(*arrays), copy=False) for numbers in arrays]
    if sized := [numbers for numbers in arrays if numbers.ndim]:
        least = min(sized, key=np.size)
        arrays = [part.ravel()[: least.size].reshape(least.shape) if part.ndim else part for part in arrays]
    with np.errstate(all="ignore"):
        result = np.asarray(operation(*arrays))
    signals = [own for own in map(values.axes, operands) if own]
    own_axes = signals[0] if len(signals) == 1 else []
    if result.dtype == bool:
        return values.rebuilt(result.astype(np.uint8), NO_UNITS, own_axes)
    return values.rebuilt(result, _units(operation, operands), own_axes)


def _units(operation: Callable[..., Any], operands: tuple[Any, ...]) -> Any:
    each = [values.units(operand) for operand in operands]
    given = [unit for unit in each if unit != NO_UNITS]
    if not given:
        return NO_UNITS
    if operation is np.multiply:
        return b"*".join(given)
    if operation is _divide:
        return each[0] if each[1] == NO_UNITS else each[0].strip() + b"/" + each[1]
    keeps_units = operation in (np.add, np.subtract, np.negative, np.positive, np.abs, np.maximum, np.minimum)
    return given[0] if keeps_units and len(set(given)) == 1 else b"?"


def _divide(dividend: Any, divisor: Any) -> Any:
    quotient = np.where(divisor == 0, np.nan, dividend / divisor)
    return (quotient if dividend.dtype.kind in "fc" else np.nan_to_num(quotient)).astype(dividend.dtype)


def _of_floats(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda numbers: operation(numbers if numbers.dtype.kind in "fc" else numbers.astype(np.float32))


def _reduce(operation: Callable[..., Any], value: Any, dimension: Any = None) -> Any:
    numbers = array(value)
    result = operation(numbers, axis=None if dimension is None else -1 - integer(dimension))
    return values.rebuilt(np.asarray(result).astype(numbers.dtype), values.units(value), [])


def _convert(dtype: str, value: Any) -> Any:
    return values.rebuilt(array(value).astype(dtype), values.units(value), values.axes(value))


def _vector(*items: Any) -> Any:
    arrays = [array(item) for item in items]
    if not arrays:
        return None
    if all(isinstance(data(item), bytes) for item in items):
        return values.texts([data(item) for item in items])
    alike = len({numbers.shape for numbers in arrays}) == 1 and not values.is_a(items[0], RANGE)
    joined = np.stack(arrays) if alike else np.concatenate([numbers.ravel() for numbers in arrays])
    return joined.astype(values.common_type(*arrays))


def _size(value: Any, dimension: Any = None) -> Any:
    if data(value) is None:
        return int32(0)
    return int32(array(value).size if dimension is None else array(value).shape[-1 - integer(dimension)])


def _abort() -> None:
    raise Failure("TdiABORT")


_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": _divide,
    "^": np.power,
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "&": np.bitwise_and,
    "|": np.bitwise_or,
    # In TDI a number is true if it is odd.
    "&&": lambda left, right: left & right & 1 == 1,
    "||": lambda left, right: (left | right) & 1 == 1,
    "unary!": lambda numbers: numbers & 1 == 0,
    "unary-": np.negative,
    "unary+": np.positive,
    "IAND": np.bitwise_and,
    "ABS": np.abs,
    "MAX": np.maximum,
    "MIN": np.minimum,
    "FINITE": np.isfinite,
    **{name.upper(): _of_floats(getattr(np, name)) for name in ("sqrt", "exp", "log", "log10", "sin", "cos")},
}
_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "MAXVAL": np.max,
    "MINVAL": np.min,
    "SUM": np.sum,
    "MEAN": np.mean,
}
_CONVERSIONS = {
    "BYTE": "i1",
    "LONG": "i4",
    "INT": "i4",
    "QUADWORD": "i8",
    "FLOAT": "f4",
    "FT_FLOAT": "f8",
    "DBLE": "f8",
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: partial(_elementwise, operation) for name, operation in _ELEMENTWISE.items()},
    **{name: partial(_reduce, operation) for name, operation in _REDUCTIONS.items()},
    **{name: partial(_convert, dtype) for name, dtype in _CONVERSIONS.items()},
    **dict.fromkeys(("BUILD_SIGNAL", "MAKE_SIGNAL"), lambda *parts: Record(SIGNAL, parts)),
    **dict.fromkeys(
        ("BUILD_WITH_UNITS", "MAKE_WITH_UNITS"), lambda value, unit: Record(WITH_UNITS, [value, unit])
    ),
    **dict.fromkeys(
        ("BUILD_RANGE", "MAKE_RANGE"), lambda begin, end, step=None: Record(RANGE, [begin, end, step])
    ),
    **dict.fromkeys(("UNITS", "UNITS_OF"), values.units),
    **dict.fromkeys(("VAL", "EVALUATE"), lambda value: value),
    "//": lambda left, right: data(left) + data(right),
    "$PI": lambda: np.asarray(math.pi),
    "ABORT": _abort,
    "ALL": lambda value: np.asarray(np.all(array(value) & 1), np.uint8),
    "ANY": lambda value: np.asarray(np.any(array(value) & 1), np.uint8),
    "DATA": data,
    "DIM_OF": values.dim_of,
    "KIND": lambda value: np.asarray(values.kind(value), np.uint8),
    "LEN": lambda value: int32(len(found) if isinstance(found := data(value), bytes) else found.itemsize),
    "LIST": lambda first=None, *items: [*(first or []), *items],
    "MDSSHR->TIME": lambda _: np.asarray(time.time(), np.int64),
    "PACK": lambda value, mask: array(value)[np.broadcast_to(array(mask) & 1 == 1, array(value).shape)],
    "RANK": lambda value: int32(array(value).ndim),
    "SERIALIZEIN": lambda value: serial.loads(array(value)),
    "SERIALIZEOUT": serial.dumps,
    "SHAPE": lambda value: int32(array(value).shape[::-1]),
    "SIZE": _size,
    "SIZEOF": lambda value: int32(0 if data(value) is None else array(value).nbytes),
    "SUBSCRIPT": values.subscript,
    "TRIM": lambda value: data(value).rstrip(),
    "VALUE_OF": lambda value: value.parts[0] if isinstance(value, Record) else value,
    "VECTOR": _vector,
}
