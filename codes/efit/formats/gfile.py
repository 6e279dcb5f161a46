"""The g-file (G EQDSK): flux on a grid, profiles and the boundary. Fields are named as the tree's nodes."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codes.errors import FormatError
from codes.fortran import Columns, format_reals

Array = NDArray[np.float64]
_SCALARS = "xdim zdim rzero rleft zmid rmaxis zmaxis ssimag ssibry bcentr cpasma"
_ROTATION_LINE = re.compile(rb"\s*\d+ *[-+]?\d*\.\d+[EeDd][-+]\d\d +\d+ *\n")


@dataclass(frozen=True, eq=False, kw_only=True)
class GFile:
    """Lengths in m, flux in Wb/rad, and the rest in SI. Profiles lie on `psin`."""

    case: str
    """The header's text, at most 48 characters: the program, its date, the shot and the time."""
    xdim: float
    zdim: float
    rzero: float
    """The radius at which the vacuum field is `bcentr`."""
    rleft: float
    zmid: float
    rmaxis: float
    zmaxis: float
    ssimag: float
    ssibry: float
    bcentr: float
    cpasma: float
    fpol: Array
    pres: Array
    ffprim: Array
    pprime: Array
    psirz: Array
    """Indexed `[z, r]`."""
    qpsi: Array
    rbbbs: Array
    zbbbs: Array
    lim: Array
    """The limiter, a row of R and Z for each point."""
    rhovn: Array | None = None
    """The square root of normalised toroidal flux, which only some programs write."""

    @property
    def r(self) -> Array:
        return self.rleft + self.xdim * np.linspace(0, 1, self.psirz.shape[1])

    @property
    def z(self) -> Array:
        return self.zmid + self.zdim * np.linspace(-0.5, 0.5, self.psirz.shape[0])

    @property
    def psin(self) -> Array:
        return np.linspace(0, 1, len(self.fpol))


def read_gfile(content: bytes) -> GFile:
    columns = Columns(content, "g-file", per_line=5)
    case, width, height = _header(columns.line("the header"))
    scalars = columns.reals(20, "the header").tolist()
    fields: dict[str, Any] = dict(zip(_SCALARS.split(), scalars, strict=False))
    fields |= {name: columns.reals(width, name.upper()) for name in ("fpol", "pres", "ffprim", "pprime")}
    psirz = columns.reals(width * height, "PSIRZ").reshape(height, width)
    qpsi = columns.reals(width, "QPSI")
    boundary_points, limiter_points = columns.integers(2, "the sizes of the boundary and limiter")
    boundary = columns.reals(2 * boundary_points, "the boundary")
    limiter = columns.reals(2 * limiter_points, "the limiter")
    return GFile(
        case=case,
        **fields,
        psirz=psirz,
        qpsi=qpsi,
        rbbbs=boundary[0::2],
        zbbbs=boundary[1::2],
        lim=limiter.reshape(-1, 2),
        rhovn=_tail(columns, width),
    )


def _header(line: str) -> tuple[str, int, int]:
    # The last three numbers are I4 and touch from 1000 up, but not every program keeps to the columns.
    fields = [line[:48], *(line[start : start + 4].lstrip() for start in (48, 52, 56))]
    if len(line) != 60 or not all(field.isdecimal() for field in fields[1:]):
        fields = ["", "", "", *line.rsplit(None, 3)][-4:]
    case, _, *sizes = fields
    if not all(re.fullmatch("[0-9]{1,4}", size) and int(size) > 1 for size in sizes):
        raise FormatError(f"This is not a g-file: its first line, {line[:70]!r}, ends in no grid's size")
    return case.strip(), int(sizes[0]), int(sizes[1])


def _tail(columns: Columns, width: int) -> Array | None:
    """Read RHOVN from what EFIT adds after the limiter, and see that the addition is whole."""
    rest = columns.rest
    last_group = rest.rfind(b"&")
    if last_group >= 0 and b"/" not in rest[last_group:] and rest[last_group:][:4].upper() != b"&END":
        raise columns.cut_off("the namelists that follow the equilibrium")
    if not _ROTATION_LINE.match(rest):
        return None
    has_rotation, _, has_mass = columns.reals(3, "KVTOR")
    for name in ["PRESSW", "PWPRIM"] * bool(has_rotation > 0) + ["DMION"] * bool(has_mass > 0):
        columns.reals(width, name)
    return columns.reals(width, "RHOVN") if columns.has_number() else None


def write_gfile(gfile: GFile) -> bytes:
    g = gfile
    height, width = g.psirz.shape
    scalars = [
        [g.xdim, g.zdim, g.rzero, g.rleft, g.zmid],
        [g.rmaxis, g.zmaxis, g.ssimag, g.ssibry, g.bcentr],
        [g.cpasma, g.ssimag, 0, g.rmaxis, 0],
        [g.zmaxis, 0, g.ssibry, 0, 0],
    ]
    parts = [
        f"{g.case:48.48}{0:4d}{width:4d}{height:4d}\n".encode("ascii", "replace"),
        *(format_reals(block, 5) for block in (scalars, g.fpol, g.pres, g.ffprim, g.pprime, g.psirz, g.qpsi)),
        b"%5d%5d\n" % (len(g.rbbbs), len(g.lim)),
        format_reals(np.column_stack([g.rbbbs, g.zbbbs]), 5),
        format_reals(g.lim, 5),
    ]
    if g.rhovn is not None:
        parts += [b"    0 0.000000000E+00    0\n", format_reals(g.rhovn, 5), b"    0\n"]
    return b"".join(parts)
