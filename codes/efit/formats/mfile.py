"""The m-file: one slice's measurements beside their fitted values, in netCDF, under EFIT's names."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.io import netcdf_file

from codes.errors import FormatError

MFile = dict[str, NDArray[Any]]
"""Each variable without the time axis: `time` and `plasma` are 0-d, `expmpi` has a value for each probe."""

_DIMENSIONS = {
    name: dimension
    for dimension, names in {
        "dim_nsilop": "silopt sigsil fwtsi csilop saisil",
        "dim_magpri": "expmpi sigmpi fwtmp2 cmpr2 saimpi",
        "dim_nfcoil": "fccurt sigfcc fwtfc ccbrsp chifcc",
        "dim_nesum": "eccurt sigecc fwtec cecurr chiecc",
        "dim_nitera": "czmaxi cchisq cerror cdelz",
        "dim_npcurn": "xrsp",
    }.items()
    for name in names.split()
}


def read_mfile(content: bytes) -> MFile:
    if content.startswith(b"\x89HDF"):
        raise FormatError("The m-file is netCDF-4, and only classic netCDF can be read")
    if not content.startswith(b"CDF"):
        raise FormatError("This is not an m-file: it is not netCDF" if content else "The m-file is empty")
    try:
        with netcdf_file(io.BytesIO(content)) as file:
            stored = {name: (variable.data, variable.dimensions) for name, variable in file.variables.items()}
    # scipy checks nothing, so damage comes out as whatever error it happens to lead to.
    except Exception as error:
        raise FormatError("The m-file is cut off or damaged") from error
    if "time" not in stored or "plasma" not in stored:
        raise FormatError("This is not an m-file: it is netCDF without EFIT's variables")
    if (slices := stored["time"][0].size) != 1:
        raise FormatError(f"The m-file holds {slices} slices, and only a file of one can be read")
    return {
        name: _native(data[0, ...] if dimensions[:1] in (("dim_time",), ("dim_scalar",)) else data)
        for name, (data, dimensions) in stored.items()
    }


def _native(data: NDArray[Any]) -> NDArray[Any]:
    if data.dtype.kind == "S":
        return np.array(data.tobytes().decode(errors="replace").strip(" \0"))
    return data.astype(data.dtype.newbyteorder("="))


def write_mfile(variables: Mapping[str, ArrayLike]) -> bytes:
    """Whole numbers are kept as 32-bit integers and the rest in single precision. Text and empty arrays are left out."""
    buffer = io.BytesIO()
    with netcdf_file(buffer, "w") as file:
        file.createDimension("dim_time", None)
        for name, value in variables.items():
            data = np.asarray(value)
            if not data.size or data.dtype.kind == "U":
                continue
            dimensions = (_DIMENSIONS.get(name, f"dim_{name}"),) * data.ndim
            if dimensions and dimensions[0] not in file.dimensions:
                file.createDimension(dimensions[0], len(data))
            file.createVariable(name, "i" if data.dtype.kind == "i" else "f", ("dim_time", *dimensions))[
                0
            ] = data
        file.flush()
        return buffer.getvalue()
