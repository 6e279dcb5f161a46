"""The m-file: one slice's measurements beside their fitted values, in netCDF, under EFIT's names."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from codes.efit.formats.netcdf_layout import layout_of
from codes.efit.formats.netcdf_record import pack_record
from codes.errors import FormatError

MFile = dict[str, NDArray[Any]]
"""Each variable without the time axis: `time` and `plasma` are 0-d, `expmpi` has a value for each probe."""

CHANNEL_NAMES = {
    "loops": "silopt sigsil fwtsi csilop saisil",
    "probes": "expmpi sigmpi fwtmp2 cmpr2 saimpi",
    "f_coils": "fccurt sigfcc fwtfc ccbrsp chifcc",
    "e_coils": "eccurt sigecc fwtec cecurr chiecc",
    "reference": "psiref sigref fwtref csiref saisref",
    "current": "plasma sigpasma fwtpasma cpasma chipasma",
    "diamagnetic": "diamag sigdia fwtdia cdflux chidflux",
}
"""For each kind of channel, the variables for its reading, uncertainty, weight, fitted value and χ²."""

_DIMENSIONS = {
    name: dimension
    for dimension, names in {
        "dim_nsilop": CHANNEL_NAMES["loops"],
        "dim_magpri": CHANNEL_NAMES["probes"],
        "dim_nfcoil": CHANNEL_NAMES["f_coils"],
        "dim_nesum": CHANNEL_NAMES["e_coils"],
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
        layout = layout_of(content)
        record = np.frombuffer(content, layout.stored, count=1).reshape(())
    except ValueError as error:
        raise FormatError("The m-file is cut off or damaged") from error
    names = layout.stored.names or ()
    if "time" not in names or "plasma" not in names:
        raise FormatError("This is not an m-file: it is netCDF without EFIT's variables")
    if (slices := max(layout.records, record["time"].size)) != 1:
        raise FormatError(f"The m-file holds {slices} slices, and only a file of one can be read")
    record = record.astype(layout.native)
    variables = {name: record[name] for name in names}
    for name in layout.texts:
        variables[name] = np.array(variables[name].item().decode(errors="replace").strip())
    return variables


def write_mfile(variables: Mapping[str, ArrayLike]) -> bytes:
    """Numbers are kept in 32 bits. Text and empty arrays are left out."""
    arrays = {name: np.asarray(value) for name, value in variables.items()}
    kept = {name: data for name, data in arrays.items() if data.size and data.dtype.kind != "U"}
    return pack_record(
        "dim_time", {name: (_DIMENSIONS.get(name, f"dim_{name}"), data) for name, data in kept.items()}
    )
