"""The k-file: one slice's measurements and fitting options, as namelists."""

from collections.abc import Mapping
from typing import Any

from codes.errors import FormatError
from codes.namelist import Namelists, read_namelists, write_namelists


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


def file_name(prefix: str, shot: int, time_ms: int, extra_us: int = 0) -> str:
    """What EFIT calls a slice's file, from ISHOT, ITIME and ITIMEU: `g186610.02400` or `g186610.02400_250`."""
    stamp = time_ms if time_ms >= 0 else 90000 - time_ms
    return f"{prefix}{shot:06d}.{stamp:05d}" + (f"_{extra_us:03d}" if extra_us > 0 else "")
