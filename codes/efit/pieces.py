"""Splits a run's slices into pieces, each of which is one start of EFIT."""

import math
import shlex
from collections.abc import Sequence

from codes.efit.formats.kfile import file_name
from codes.protocol import Engine, Piece
from connectors.errors import PermanentError

MOST_SLICES_A_PIECE = 1000
"""EFIT takes a list of at most 1001 files."""
SLICES_WORTH_A_START = 4

# EFIT keeps its grids on the stack, and joins link_efit to a folder's name without a slash. Pieces run side
# by side, so each keeps to one thread. Unbuffered, the log survives a crash.
_PREAMBLE = """\
ulimit -s unlimited 2>/dev/null || ulimit -s "$(ulimit -H -s)" 2>/dev/null || :
case "${link_efit-}" in "" | */) ;; *) export link_efit="$link_efit/" ;; esac
export OMP_NUM_THREADS="${OMP_NUM_THREADS-1}" GFORTRAN_UNBUFFERED_PRECONNECTED=y
"""


def slice_file(prefix: str, shot: int, time_us: int) -> str:
    return file_name(prefix, shot, *divmod(time_us, 1000))


def split(times_us: Sequence[int], slots: int) -> dict[str, list[int]]:
    """Blocks of neighbouring slices by piece name, since a fit may start from the one before it."""
    total = len(times_us)
    rounds = math.ceil(total / (slots * MOST_SLICES_A_PIECE))
    count = max(1, min(slots * rounds, total // SLICES_WORTH_A_START))
    return {
        f"slices{index + 1:03d}": list(times_us[total * index // count : total * (index + 1) // count])
        for index in range(count)
    }


def make_piece(name: str, kfiles: dict[int, bytes], shot: int, engine: Engine, grid: int) -> Piece:
    if not engine.command:
        raise PermanentError(f"The engine {engine.name} has no command")
    files = {slice_file("k", shot, time_us): content for time_us, content in kfiles.items()}
    answers = "\n".join(["2", str(len(files)), *files, ""])
    return Piece(
        name=name,
        files={**files, "answers": answers.encode()},
        script=f"{_PREAMBLE}{shlex.join([*engine.command, str(grid)])} <answers\n",
        outputs=[[slice_file(prefix, shot, time_us) for prefix in "agm"] for time_us in kfiles],
    )
