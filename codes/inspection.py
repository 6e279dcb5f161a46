"""What a file of any of our codes holds, as strict JSON. Names vary, so content alone tells the format."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from codes.efit.formats import contents as efit
from codes.efit.formats.mfile import read_mfile
from codes.errors import FormatError
from codes.transp.formats import contents as transp
from connectors.errors import PermanentError

MOST_BYTES = 2**31


@dataclass(frozen=True)
class Format:
    name: str
    sign: bytes
    """A regular expression, searched for in the file's start. It must also find a file that is cut off."""
    values: Callable[[bytes], Mapping[str, Any]]
    """Reads the file into numbers, text, arrays and lists, by name."""


FORMATS = [
    Format("m-file", efit.M_SIGN, read_mfile),
    Format("CDF", transp.CDF_SIGN, transp.cdf_values),
    Format("ufile", transp.UFILE_SIGN, transp.ufile_values),
    Format("a-file", efit.A_SIGN, efit.afile_values),
    Format("g-file", efit.G_SIGN, efit.gfile_values),
    Format("k-file", efit.K_SIGN, efit.namelist_values),
    Format("snap file", efit.SNAP_SIGN, efit.namelist_values),
    Format("TRANSP namelist", transp.NAMELIST_SIGN, transp.namelist_values),
]
"""The first whose sign is found is the file's format."""


def inspect(path: Path) -> dict[str, Any]:
    """`{"format": name, "values": {name: number, text or nested list}}`, with None for what is not finite."""
    try:
        with path.open("rb") as file:
            start = file.read(2**20)
            found = _recognise(start)
            if path.stat().st_size > MOST_BYTES:
                raise FormatError(f"The file is larger than the limit of {MOST_BYTES // 2**30} GiB")
            values = found.values(start + file.read())
    except OSError as error:
        raise PermanentError(f"{path} cannot be read: {error.strerror}") from error
    except FormatError as error:
        raise FormatError(f"{path}: {error}") from error
    return {"format": found.name, "values": {name: _plain(value) for name, value in values.items()}}


def _recognise(start: bytes) -> Format:
    if not start.strip():
        raise FormatError("The file is empty")
    start = start.removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"\n")
    for candidate in FORMATS:
        if re.search(candidate.sign, start):
            return candidate
    kind = "binary, or text in UTF-16," if b"\0" in start else "text"
    raise FormatError(f"The file is {kind} of no known format ({', '.join(known.name for known in FORMATS)})")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return (
            np.where(np.isfinite(value), value, np.array(None)) if value.dtype.kind == "f" else value
        ).tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
