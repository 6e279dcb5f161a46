"""Our engine against the real EFIT: 200 different DIII-D slices at 65×65 on one core, files in to files out.

`efit` must be on PATH, and `link_efit` must name a DIII-D folder that has its Green tables. Without them only
our engine is timed. Each time is a process's CPU seconds, and the least over rounds in which all take turns.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from codes.efit.formats.afile import read_afile
from codes.efit.formats.kfile import file_name, read_kfile, write_kfile

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "efit"
MEASURED = ("plasma", "btor", "siref", "coils", "expmp2", "brsp", "ecurrt")


def write_slices(folder: Path, count: int) -> list[Path]:
    """Eight measured slices' whole k-files, with the measurements interpolated to times between them."""
    real = [read_kfile(path.read_bytes()) for path in sorted(DATA.glob("diiid_186610_previous_init/k*"))]
    paths = []
    for index, place in enumerate(np.linspace(0, len(real) - 1, count, endpoint=False)):
        before, after, part = real[int(place)], real[int(place) + 1], place % 1
        group = before["in1"] | {"itime": 2400 + index, "icinit": 2}
        for key in MEASURED:
            group[key] = (np.array(group[key]) * (1 - part) + np.array(after["in1"][key]) * part).tolist()
        paths.append(folder / file_name("k", group["ishot"], group["itime"]))
        paths[-1].write_bytes(write_kfile({"in1": group, "inwant": before["inwant"]}))
    return paths


def cpu_seconds(program: str, grid: int, kfiles: list[Path], folder: Path, **variables: str) -> float:
    folder.mkdir()
    answers = "\n".join(["2", str(len(kfiles)), *(f"../{path.name}" for path in kfiles), ""])
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **variables}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        ["sh", "-c", 'ulimit -s unlimited; exec "$@"', "sh", program, str(grid)],
        input=answers.encode(),
        cwd=folder,
        env=environment,
        capture_output=True,
        check=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if (written := len(list(folder.glob("g[0-9]*")))) != len(kfiles):
        sys.exit(f"{program} reconstructed {written} of {len(kfiles)} slices")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def worst_differences(ours: Path, efit: Path) -> dict[str, float]:
    rows = []
    for path in ours.glob("a[0-9]*"):
        a, b = (read_afile((folder / path.name).read_bytes()).scalars for folder in (ours, efit))
        axis_mm = 10 * np.hypot(a["rm"] - b["rm"], a["zm"] - b["zm"])
        rows.append([axis_mm, *(100 * abs(a[name] / b[name] - 1) for name in ("q95", "li"))])
    return dict(zip(("axis_mm", "q95_percent", "li_percent"), np.max(rows, axis=0).tolist(), strict=True))


def measure(folder: Path, count: int, grid: int, rounds: int) -> dict[str, Any]:
    kfiles = write_slices(folder, count)
    engine = str(Path(sys.executable).with_name("intershot-equilibrium"))
    link = os.environ.get("link_efit", f"{DATA}/machines/DIII-D/")  # noqa: SIM112
    runs = {"no_cache": (engine, kfiles), "ours": (engine, kfiles), "one_slice": (engine, kfiles[:1])}
    if efit := shutil.which("efit"):
        runs["efit"] = efit, kfiles
    seconds = dict.fromkeys(runs, float("inf"))
    for number in range(rounds):
        variables = {"link_efit": link, "XDG_CACHE_HOME": str(folder / f"cache{number}")}
        for name, (program, slices) in runs.items():
            shutil.rmtree(folder / name, ignore_errors=True)
            seconds[name] = min(seconds[name], cpu_seconds(program, grid, slices, folder / name, **variables))
    report: dict[str, Any] = {"ratios": {}, "slices": count, "grid": grid, "cpu_s": seconds}
    if efit:
        report["ratios"] = {
            "vs_efit": seconds["efit"] / seconds["ours"],
            "vs_efit_no_cache": seconds["efit"] / seconds["no_cache"],
        }
        report["worst_difference"] = worst_differences(folder / "ours", folder / "efit")
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, default=200)
    parser.add_argument("--grid", type=int, default=65)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if not DATA.is_dir():
        sys.exit(f"This benchmark needs DIII-D's k-files in {DATA}")
    with tempfile.TemporaryDirectory() as folder:
        report = measure(Path(folder), arguments.slices, arguments.grid, arguments.rounds)
    print(json.dumps(report, indent=None if arguments.json else 2))


if __name__ == "__main__":
    main()
