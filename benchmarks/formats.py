"""Reading g-files against freeqdsk, and the rates at which ufiles are read and written."""

import argparse
import io
import json
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from freeqdsk import geqdsk

from codes.efit.formats.gfile import GFile, read_gfile, write_gfile
from codes.transp.formats.ufile import Quantity, Ufile, format_ufile, parse_ufile

REAL_FILES = Path(__file__).resolve().parents[2] / "shared" / "data"


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least of some runs, since other work on the machine only ever adds."""
    spent = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        spent.append(time.process_time() - start)
    return min(spent)


def made_up_gfile(size: int) -> bytes:
    normal = np.random.default_rng(size).normal
    shapes: dict[str, Any] = {
        name: None if kind is float else size for name, kind in GFile.__annotations__.items()
    }
    shapes |= {"psirz": (size, size), "lim": (size, 2)}
    values: dict[str, Any] = {name: normal(size=shape) for name, shape in shapes.items()}
    return write_gfile(GFile(**values | {"case": "BENCHMARK"}))


def gfiles(paths: list[Path]) -> dict[str, Any]:
    """Both readers start from the same bytes in memory."""
    contents = [path.read_bytes() for path in paths] or [made_up_gfile(size) for size in (65, 65, 65, 129)]
    parsed = [read_gfile(content) for content in contents]
    with warnings.catch_warnings(action="ignore"):
        theirs = cpu_seconds(lambda: [geqdsk.read(io.StringIO(text.decode("latin-1"))) for text in contents])
    ours = cpu_seconds(lambda: [read_gfile(content) for content in contents])
    writing = cpu_seconds(lambda: [write_gfile(gfile) for gfile in parsed])
    each_ms = 1000 / len(contents)
    return {
        "files": len(contents),
        "real": bool(paths),
        "read_ms": ours * each_ms,
        "freeqdsk_read_ms": theirs * each_ms,
        "write_ms": writing * each_ms,
    }


def ufiles(side: int = 1000) -> dict[str, float]:
    axis = Quantity("X", "", np.linspace(0, 1, side))
    ufile = Ufile(
        1, "TEST", (axis, axis), Quantity("F", "", np.random.default_rng(0).normal(size=(side, side)))
    )
    content = format_ufile(ufile)
    return {
        "points": side**2,
        "written_per_s": side**2 / cpu_seconds(lambda: format_ufile(ufile)),
        "read_per_s": side**2 / cpu_seconds(lambda: parse_ufile(content)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, help="by default those in ../shared/data, else made-up ones"
    )
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    gfile = gfiles(arguments.files or sorted([*REAL_FILES.rglob("g[0-9]*"), *REAL_FILES.rglob("*.geq*")]))
    report = {"ratios": {"gfile_vs_freeqdsk": gfile["freeqdsk_read_ms"] / gfile["read_ms"]}, "gfile": gfile}
    print(json.dumps(report | {"ufile": ufiles()}, indent=None if arguments.json else 2))


if __name__ == "__main__":
    main()
