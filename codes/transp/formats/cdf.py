"""TRANSP's output, `<runid>.CDF`: netCDF-3 with blank-padded text."""

import io
import struct
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codes.errors import FormatError
from codes.netcdf import open_netcdf, plain_attribute, text_attribute


@dataclass(frozen=True)
class Variable:
    dimensions: tuple[str, ...]
    values: NDArray[Any]
    units: str = ""
    long_name: str = ""


@dataclass
class Cdf:
    variables: dict[str, Variable]
    attributes: dict[str, Any] = field(default_factory=dict)
    """Global attributes: text, numbers or lists of numbers."""

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.variables[name].values

    def __contains__(self, name: str) -> bool:
        return name in self.variables


def read_cdf(path: Path, names: Collection[str] | None = None) -> Cdf:
    try:
        return parse_cdf(path.read_bytes(), names)
    except FormatError as error:
        raise FormatError(f"{path.name}: {error}") from None


def parse_cdf(content: bytes, names: Collection[str] | None = None) -> Cdf:
    """Read every variable, or those of `names` that the file has."""
    if content.startswith(b"\x89HDF"):
        raise FormatError("this is netCDF-4, and TRANSP's CDF is netCDF-3; convert it with `nccopy -k nc6`")
    if content[:4] not in (b"CDF\x01", b"CDF\x02"):
        raise FormatError("not a netCDF-3 file")
    try:
        file = open_netcdf(io.BytesIO(content))
    except (ValueError, IndexError, KeyError, TypeError, OverflowError, struct.error) as error:
        raise FormatError(f"the netCDF file is cut off or damaged ({len(content)} bytes: {error})") from None
    variables = {
        name: Variable(
            variable.dimensions,
            variable.data.astype(variable.data.dtype.newbyteorder("=")),
            text_attribute(variable, "units"),
            text_attribute(variable, "long_name"),
        )
        for name, variable in file.variables.items()
        if names is None or name in names
    }
    return Cdf(variables, {name: plain_attribute(value) for name, value in file._attributes.items()})


def format_cdf(cdf: Cdf) -> bytes:
    """Write real numbers in single precision, as TRANSP does."""
    buffer = io.BytesIO()
    file = open_netcdf(buffer, "w", version=2)
    for name, value in cdf.attributes.items():
        file._attributes[name] = value.encode() if isinstance(value, str) else value
    for name, variable in cdf.variables.items():
        values = np.asarray(variable.values)
        for dimension, size in zip(variable.dimensions, values.shape, strict=True):
            if dimension not in file.dimensions:
                file.createDimension(dimension, size)
            if size == 0 or file.dimensions[dimension] != size:
                raise FormatError(f"{name} has {size} points on {dimension}: none, or not as many as others")
        kind = {"f": np.dtype("f4"), "i": np.dtype("i4")}.get(values.dtype.kind, values.dtype)
        stored = file.createVariable(name, kind, variable.dimensions)
        stored.data[...] = values
        stored.units = variable.units.encode().ljust(32)
        stored.long_name = variable.long_name.encode().ljust(64)
    file.flush()
    return buffer.getvalue()
