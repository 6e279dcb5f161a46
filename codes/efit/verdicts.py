"""Judges each slice by its files and the log, since EFIT exits with 0 after most failures."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from codes.efit.formats.afile import AFile
from codes.efit.formats.gfile import GFile
from codes.efit.formats.mfile import MFile
from codes.efit.pieces import slice_file
from codes.errors import FormatError
from codes.protocol import PieceOutput

MOST_ERROR = 0.01
"""EFIT's own default for the last iteration's relative change in flux. Past it a slice is no equilibrium."""

_ERROR = re.compile(r"ERROR in (\S+) at r= *(-?\d+), t= *(-?\d+|\*+): *(.*)")
_SLICE_NAME = re.compile(r"\(shot \d+, k[\d._]+\)")
"""The open engine adds it to a message, which would make one cause look like many."""
_FATAL = re.compile(
    r"(?:Invalid line in namelist|Could not find file|Fortran runtime error|Program received).*"
)


@dataclass(frozen=True, eq=False)
class Slice:
    time_us: int
    g: GFile
    a: AFile
    m: MFile | None


def judge(output: PieceOutput | None, shot: int, times_us: Sequence[int]) -> Iterator[Slice | str]:
    """For each of a piece's times, the slice or the cause of its failure."""
    if output is None:
        yield from ["Its piece gave no output"] * len(times_us)
        return
    errors = _errors_by_ms(output.log)
    silence = _last_words(output)
    for time_us in times_us:
        a, g, m = (output.files.get(slice_file(prefix, shot, time_us)) for prefix in "agm")
        if isinstance(g, GFile) and isinstance(a, AFile):
            yield _flaw(g, a) or Slice(time_us, g, a, m if isinstance(m, dict) else None)
        elif damage := next((file for file in (g, a) if isinstance(file, FormatError)), None):
            yield str(damage)
        elif isinstance(a, AFile) and a.lflag:
            yield f"It failed EFIT's quality check {a.lflag}"
        # The log gives whole milliseconds, so slices that share one take its errors in turn.
        elif logged := errors.get(time_us // 1000):
            yield logged.pop(0) if len(logged) > 1 else logged[0]
        else:
            yield silence


def _errors_by_ms(log: str) -> dict[int, list[str]]:
    errors = defaultdict(list)
    for routine, rank, time_ms, message in _ERROR.findall(log):
        if int(rank) >= 0 and "*" not in time_ms:
            errors[int(time_ms)].append(f"{_SLICE_NAME.sub('', message).strip()} (in {routine})")
    return errors


def _last_words(output: PieceOutput) -> str:
    """The cause for slices that the log says nothing of."""
    status = f"ended with status {output.exit_status}" if output.exit_status else "ended"
    if fatal := _FATAL.search(output.log):
        words = fatal[0]
    elif (errors := _ERROR.findall(output.log)) and int(errors[-1][1]) < 0:
        words = errors[-1][3]
    else:
        words = output.log.rstrip().rpartition("\n")[2]
    return f"The engine {status} without a result: {' '.join(words.split())[:300] or 'its log is empty'}"


def _flaw(g: GFile, a: AFile) -> str:
    numbers = (g.psirz, g.fpol, g.pres, g.rbbbs, g.zbbbs, [g.rmaxis, g.zmaxis, g.ssimag, g.ssibry, g.cpasma])
    if not all(np.isfinite(values).all() for values in numbers):
        return "Its g-file holds NaN"
    if len(g.rbbbs) < 3 or g.ssimag == g.ssibry:
        return "It has no closed flux surfaces"
    if not a.scalars["error"] <= MOST_ERROR:
        return "It did not converge"
    return ""
