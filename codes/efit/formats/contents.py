"""How to tell EFIT's files apart, and each one's values by name."""

from typing import Any

from codes.efit.formats.afile import read_afile
from codes.efit.formats.gfile import read_gfile
from codes.namelist import read_namelists

M_SIGN = rb"(?s)\ACDF.{0,400}dim_time"
A_SIGN = rb"\A\s*+(?:.*+\n\s*+)?\d+[ \t]+\d+[ \t]*\n\s*[-+]?[\d.]+[EeDd][-+]\d+[ \t]*(?:\n\s*(?:\*|\Z)|\Z)"
G_SIGN = rb"\A\s*+(?![!&$]).{0,200}\d[ \t]*\d+[ \t]*\n\s*+(?:[-+]?\d*\.\d+[EeDd][-+]\d\d[ \t]*){2}"
K_SIGN = rb"(?im)^[ \t]*+[&$]in1\b"
SNAP_SIGN = rb"(?im)^[ \t]*+[&$]efitin\b"


def gfile_values(content: bytes) -> dict[str, Any]:
    g = read_gfile(content)
    sizes = {"mw": len(g.r), "mh": len(g.z), "nbbbs": len(g.rbbbs), "limitr": len(g.lim)}
    stored = {name: value for name, value in vars(g).items() if value is not None}
    return stored | sizes | {"r": g.r, "z": g.z, "psin": g.psin}


def afile_values(content: bytes) -> dict[str, Any]:
    header = dict(vars(read_afile(content)))
    scalars, arrays = header.pop("scalars"), header.pop("arrays")
    return {**header, **scalars, **arrays}


def namelist_values(content: bytes) -> dict[str, Any]:
    """All groups' keys, &IN1's first. A key that is taken gets its group's name before it."""
    values: dict[str, Any] = {}
    for name, group in sorted(read_namelists(content).items(), key=lambda item: item[0] != "in1"):
        values |= {f"{name}.{key}" if key in values else key: value for key, value in group.items()}
    return values
