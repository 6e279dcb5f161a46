"""The k-file: one slice's measurements and fitting options, as namelists."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codes.errors import FormatError
from codes.namelist import Namelists, assignment, format_assignments, read_namelists, write_namelists


def read_kfile(content: bytes) -> Namelists:
    """The file's groups by lower-case name, as `codes.namelist` describes. `in1` is always among them."""
    if not content.strip():
        raise FormatError("The k-file is empty")
    groups = read_namelists(content)
    if "in1" not in groups:
        raise FormatError("This is not a k-file: it has no &IN1 namelist")
    return groups


def write_kfile(groups: Mapping[str, Mapping[str, Any]]) -> bytes:
    return write_namelists(groups)


def write_kfiles(
    shared: Mapping[str, Mapping[str, Any]], varying: Mapping[tuple[str, str], NDArray[Any]]
) -> list[bytes]:
    """Many slices' files, laid out once. `varying` has a row of numbers a slice, by group and key."""
    layout, columns = [], []
    slices = len(next(iter(varying.values())))
    for name, values in shared.items():
        constant, lines = dict(values), []
        for (group, key), rows in varying.items():
            table = rows.reshape(slices, -1)
            if group == name and (table == table[0]).all():
                constant[key] = table[0]
            elif group == name:
                lines.append(assignment(key, ["%.9e" if table.dtype.kind == "f" else "%d"] * table.shape[1]))
                columns.append(table)
        layout += [f" &{name.upper()}\n", format_assignments(constant).replace("%", "%%"), *lines, " /\n"]
    template = "".join(layout).encode()
    return [template % tuple(row) for row in np.hstack([np.empty((slices, 0)), *columns]).tolist()]


def file_name(prefix: str, shot: int, time_ms: int, extra_us: int = 0) -> str:
    """What EFIT calls a slice's file, from ISHOT, ITIME and ITIMEU: `g186610.02400_250`."""
    stamp = time_ms if time_ms >= 0 else 90000 - time_ms
    return f"{prefix}{shot:06d}.{stamp:05d}" + (f"_{extra_us:03d}" if extra_us > 0 else "")
