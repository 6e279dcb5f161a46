"""The a-file (A EQDSK): one slice's global quantities, under the names and in the units of EFIT's manual.

Lengths are in cm, areas in cm², the volume in cm³ and BETAT in per cent; RMIDIN, RMIDOUT and PSURFA are in m.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from codes.errors import FormatError
from codes.fortran import Columns, format_reals

_LAYOUT = """
    chisq rcencm bcentr ipmeas  ipmhd rcntr zcntr aminor  elong utri ltri volume
    rcurrt zcurrt qstar betat  betap li gapin gapout  gaptop gapbot q95 vertn

    shear bpolav s1 s2  s3 qout sepin sepout  septop sibdry area wmhd  error elongm qm cdflux
    alpha rttt psiref indent  rseps1 zseps1 rseps2 zseps2  sepexp sepbot btaxp btaxv  aq1 aq2 aq3 dsep
    rm zm psim taumhd  betapd betatd wdia fluxx  vloop taudia qmerci tavem

    pbinj rvsin zvsin rvsout  zvsout vsurf wpdot wbdot  slantu slantl zuperts chipre
    cjor95 pp95 drsep yyy2  xnnc cprof oring cjor0  fexpan qmin chimse ssi01  fexpvs sepnose ssi95 rhoqmin
    cjor99 cj1ave rmidin rmidout  psurfa peak dminux dminlx  dolubaf dolubafm diludom diludomm
    ratsol rvsiu zvsiu rvsid  zvsid rvsou zvsou rvsod  zvsod condno psin32 psin21
    rq32in rq21top chilibt li3  xbetapr tflux tchimls twagap
"""
_FIRST, _SECOND, _THIRD = (part.split() for part in _LAYOUT.split("\n\n"))
SCALARS = (*_FIRST, *_SECOND, *_THIRD)
ARRAYS = ("rco2v", "dco2v", "rco2r", "dco2r", "csilop", "cmpr2", "ccbrsp", "eccurt")

_RECORDS_BEFORE_THIRD = 26
_FLAGS = re.compile(
    r"\s*\*\s*(?:\*+|\S+)\s+(?P<jflag>\d+)\s+(?P<lflag>-?\d+)\s+(?P<limloc>[A-Za-z]*)\s*(?P<vertical>\d+)"
    r"\s+(?P<radial>\d+)\s*(?P<qmflag>[A-Za-z]*)(?:\s*\d+\s+(?P<records>\d+))?"
)


@dataclass(frozen=True, eq=False, kw_only=True)
class AFile:
    shot: int
    time_ms: float
    scalars: Mapping[str, float]
    """By the names in `SCALARS`. Old files lack the last ones; one that is absent is written as NaN."""
    arrays: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    """By the names in `ARRAYS`: density chords, computed loops and probes, F-coils and E-coils."""
    limloc: str = ""
    """What bounds the plasma: IN, OUT, TOP or BOT if limited; SNT, SNB, DN or MAR if diverted."""
    jflag: int = 1
    """0 if a quality check failed."""
    lflag: int = 0
    """The number of the last check that failed."""
    qmflag: str = "CLC"
    version: str = ""
    fit_type: str = "MAG"


def read_afile(content: bytes) -> AFile:
    columns = Columns(content, "a-file", per_line=4, indent=b" ")
    version = columns.line("the header")
    # Some programs leave the version's line blank.
    counts = version if re.fullmatch(r"\s*\d+\s+1", version) else columns.line("the header")
    shot = re.fullmatch(r"\s*(\d{1,10})\s+(\d{1,5})", counts)
    if shot is None:
        raise FormatError(f"This is not an a-file: it has {counts[:40]!r} where the shot's number should be")
    if int(shot[2]) != 1:
        raise FormatError(f"The a-file holds {shot[2]} slices, and only a file of one can be read")
    time_ms = float(columns.reals(1, "the time")[0])
    flags = _FLAGS.match(columns.line("the flags")[:200])
    if flags is None:
        raise FormatError("The a-file's fourth line is cut off or does not hold its flags")

    scalars = _named(columns, _FIRST)
    chords = [int(flags["vertical"])] * 2 + [int(flags["radial"])] * 2
    arrays = {name: columns.reals(size, name.upper()) for name, size in zip(ARRAYS, chords, strict=False)}
    scalars |= _named(columns, _SECOND)
    records = int(flags["records"] or 0)
    if records or columns.has_number():
        sizes = columns.integers(4, "the numbers of loops, probes and coils")
        arrays |= {
            name: columns.reals(size, name.upper()) for name, size in zip(ARRAYS[4:], sizes, strict=True)
        }
        scalars |= _third_part(columns, promised=4 * (records - _RECORDS_BEFORE_THIRD))
    trailer = columns.rest.split()
    return AFile(
        shot=int(shot[1]),
        time_ms=time_ms,
        scalars=scalars,
        arrays=arrays,
        limloc=flags["limloc"],
        jflag=int(flags["jflag"]),
        lflag=int(flags["lflag"]),
        qmflag=flags["qmflag"],
        version="" if counts is version else version.strip(),
        fit_type=trailer[-1].decode() if trailer and trailer[-1].isalpha() else "",
    )


def _named(columns: Columns, names: list[str]) -> dict[str, float]:
    return dict(
        zip(
            names,
            columns.reals(len(names), f"{names[0].upper()} to {names[-1].upper()}").tolist(),
            strict=True,
        )
    )


def _third_part(columns: Columns, promised: int) -> dict[str, float]:
    """This part has grown over the years, four values at a time."""
    evident = min(promised, columns.rest.count(b".") // 4 * 4)
    scalars = _named(columns, _THIRD[:evident]) if evident > 0 else {}
    for start in range(len(scalars), len(_THIRD), 4):
        if not columns.has_number() and (start >= promised or columns.rest.strip().isalpha()):
            break
        scalars |= _named(columns, _THIRD[start : start + 4])
    return scalars


def write_afile(afile: AFile) -> bytes:
    a = afile
    arrays = [a.arrays.get(name, np.empty(0)) for name in ARRAYS]
    time = f"{a.time_ms:8.3f}"
    flags = (
        f"*{time if len(time) == 8 else time[:8]}{a.jflag:14d}{a.lflag:16d} {a.limloc:3.3}"
        f"{len(arrays[0]):4d}{len(arrays[2]):4d} {a.qmflag:3.3} {40:5d}{41:5d}\n"
    )

    def lines(values: NDArray[np.float64] | list[float]) -> bytes:
        # Fortran spends a line on an empty array too.
        return format_reals(values, 4, indent=b" ") or b"\n"

    first, second, third = (
        lines([a.scalars.get(name, np.nan) for name in part]) for part in (_FIRST, _SECOND, _THIRD)
    )
    return b"".join(
        [
            f" {a.version:20.20}\n {a.shot:5d}{1:16d}\n".encode("ascii", "replace"),
            lines([a.time_ms]),
            flags.encode(),
            first,
            *map(lines, arrays[:4]),
            second,
            b" %5d%5d%5d%5d\n" % tuple(map(len, arrays[4:])),
            lines(np.concatenate(arrays[4:6])),
            *map(lines, arrays[6:]),
            third,
            f"{a.fit_type:>47.3}\n".encode(),
        ]
    )
