"""The files that a program is given and gives back: JSON or netCDF-3, by the name's ending."""

import io
import json
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codes.errors import FormatError
from codes.netcdf import open_netcdf, text_attribute
from connectors.signals import Signal

Variables = dict[str, Signal | str | FormatError]
"""An output's variables. One that is neither numbers nor text matters only if a node wants it."""

_NETCDF_UNWRITTEN = np.float32(9.9692099683868690e36)


def format_inputs(filename: str, scalars: Mapping[str, Any], signals: Mapping[str, Signal]) -> bytes:
    """`scalars` has `shot`, `device` and the settings."""
    if _is_json(filename):
        return json.dumps({**scalars, "signals": {n: _plain(s) for n, s in signals.items()}}).encode()
    buffer = io.BytesIO()
    file = open_netcdf(buffer, "w", version=2)
    for name, value in scalars.items():
        file._attributes[name] = value.encode() if isinstance(value, str) else _attribute(value)
    for name, signal in signals.items():
        _add_variable(file, name, signal)
    file.flush()
    return buffer.getvalue()


def parse_outputs(filename: str, content: bytes) -> Variables:
    try:
        return _from_json(content) if _is_json(filename) else _from_netcdf(content)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError, struct.error) as error:
        raise FormatError(f"{filename} cannot be read: {error}") from None


def _is_json(filename: str) -> bool:
    return filename.lower().endswith(".json")


def _plain(signal: Signal) -> dict[str, Any]:
    data: NDArray[Any] = signal.data
    if data.dtype.kind == "f" and not np.isfinite(data).all():
        data = np.where(np.isfinite(data), data.astype(object), np.array(None))  # JSON has no NaN.
    axes = [{"data": _plain(axis)["data"], "units": axis.units} for axis in signal.axes]
    return {"data": data.tolist(), "units": signal.units, "axes": axes}


def _attribute(number: float) -> np.int32 | np.float64:
    return np.int32(number) if isinstance(number, int) and abs(number) < 2**31 else np.float64(number)


def _add_variable(file: Any, name: str, signal: Signal) -> None:
    dimensions = [f"{name}_axis{i}" for i in reversed(range(signal.data.ndim))]
    for dimension, size in zip(dimensions, signal.data.shape, strict=True):
        file.createDimension(dimension, size)
    stored = [(name, dimensions, signal)]
    for i, axis in enumerate(signal.axes[: signal.data.ndim]):
        if axis.data.shape != (signal.data.shape[-1 - i],):
            raise ValueError(f"{name} has the shape {signal.data.shape}, and its axis {i} {axis.data.shape}")
        stored.append((dimensions[-1 - i], [dimensions[-1 - i]], axis))
    for key, over, part in stored:
        variable = file.createVariable(key, "d", over)
        variable.data[...] = part.data
        variable.units = part.units.encode()


def _from_json(content: bytes) -> Variables:
    document = json.loads(content)
    if not isinstance(document, dict):
        raise ValueError("it must hold one object of names and values")
    return {name: _from_json_value(name, value) for name, value in document.items()}


def _from_json_value(name: str, value: Any) -> Signal | str | FormatError:
    units = ""
    if isinstance(value, dict) and "data" in value:
        value, units = value["data"], str(value.get("units") or "")
    if isinstance(value, str):
        return value
    try:
        data = np.array(value)
        if data.dtype.kind == "U":
            raise ValueError
        return Signal(data if data.dtype.kind == "i" else data.astype(float), units)
    except (ValueError, TypeError, OverflowError):
        return FormatError(f"{name} is not a number, a text or a rectangular array of numbers")


def _from_netcdf(content: bytes) -> Variables:
    if content[:4] not in (b"CDF\x01", b"CDF\x02"):
        raise ValueError(
            "it is not netCDF-3; write the NETCDF3_64BIT format, or convert with `nccopy -k nc6`"
        )
    file = open_netcdf(io.BytesIO(content), maskandscale=True)
    variables: Variables = {}
    for name, variable in file.variables.items():
        if variable.typecode() == "c":
            variables[name] = variable.data.tobytes().decode(errors="replace").rstrip("\0 ")
            continue
        values = np.ma.filled(variable[...].astype(float), np.nan)
        units = text_attribute(variable, "units").strip()
        variables[name] = Signal(np.where(values == _NETCDF_UNWRITTEN, np.nan, values), units)
    return variables
