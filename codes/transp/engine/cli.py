"""`intershot-powerbalance [RUNID or namelist]`: write `<runid>.CDF` in the working folder."""

import argparse
import os
import sys
from pathlib import Path

from connectors.errors import IntershotError, PermanentError

_SUFFIX = "TR.DAT"


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="intershot-powerbalance",
        description="An open power balance that reads TRANSP's inputs and writes <runid>.CDF in this folder.",
    )
    parser.add_argument("run", nargs="?", help=f"a run id or a namelist; by default the one *{_SUFFIX} here")
    run = parser.parse_args(arguments).run
    try:
        _compute(_namelist(Path(run or ".")))
    except (IntershotError, OSError) as error:
        print(f"{parser.prog}: error: {error}", file=sys.stderr)
        return 1
    return 0


def _namelist(run: Path) -> Path:
    """`run` is the namelist, its folder, or its path without the suffix."""
    if run.is_file():
        return run
    folder, stem = (run, "") if run.is_dir() else (run.parent, run.name)
    found = sorted(
        path
        for path in folder.iterdir()
        if path.name.upper().endswith(_SUFFIX) and (not stem or path.name.upper() == stem.upper() + _SUFFIX)
    )
    if len(found) > 1:
        raise PermanentError(f"Name one of these namelists: {', '.join(path.name for path in found)}")
    if not found:
        wanted = stem if stem.upper().endswith(_SUFFIX) else (stem or "*") + _SUFFIX
        raise PermanentError(f"There is no namelist {wanted} in {folder.resolve()}")
    return found[0]


def _compute(namelist: Path) -> None:
    # Threads only slow these small arrays, and windows already run side by side. numpy reads this on import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from codes.transp.engine.analysis import analyse
    from codes.transp.engine.bundle import Bundle
    from codes.transp.engine.output import ENGINE, engine_version, to_cdf
    from codes.transp.formats.cdf import format_cdf

    run_id = namelist.name[: -len(_SUFFIX)] if namelist.name.upper().endswith(_SUFFIX) else namelist.stem
    print(f"{ENGINE} {engine_version()}, which is not TRANSP: run {run_id}", flush=True)
    result = Path(f"{run_id}.CDF")
    _refuse_to_replace_foreign(result)
    cdf = to_cdf(analyse(Bundle(namelist)), run_id)
    for attribute, level in (("ASSUMED", "note"), ("WITHHELD", "warning")):
        for sentence in cdf.attributes[attribute].splitlines():
            print(f"{level}: {sentence}")
    # Whoever collects results must never see half a file.
    partial = result.with_name(f".{result.name}.{os.getpid()}")
    try:
        partial.write_bytes(format_cdf(cdf))
        partial.replace(result)
    finally:
        partial.unlink(missing_ok=True)
    times = cdf["TIME"]
    print(f"Wrote {result}: {len(times)} times from {times[0]:g} to {times[-1]:g} s")


def _refuse_to_replace_foreign(result: Path) -> None:
    """A CDF of this name may be hours of the real TRANSP's work."""
    from codes.transp.engine.output import ENGINE
    from codes.transp.formats.cdf import read_cdf

    if result.exists() and read_cdf(result, names=()).attributes.get("ENGINE") != ENGINE:
        raise PermanentError(f"{result} is another engine's result; move it, or run in another folder")
