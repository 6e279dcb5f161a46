"""What is measured: a shot of DIII-D's magnetics, the analyses of it, and the engine that they run."""

import itertools
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.equilibrium import DATA
from codes.efit.formats.kfile import read_kfile
from connectors.signals import Signal, TreeModel
from intershot.simulator.replay import Replay

RECORDED = DATA / "diiid_186610_previous_init"
SNAP = DATA / "snap" / "efit_snap.dat_EFIT01"
TABLES = DATA / "machines" / "DIII-D"
_GFILE_129 = DATA.parent / "equilibrium-files" / "omas" / "g145419.02100"
SAMPLES = 50_000
_RECORD_MS, _FIRST_MS, _SLICED_MS = 5000, 500, 4000
_PIECES_TOGETHER = 8
_OF_THE_SHOT = "fwtmp2 bitmpi fwtsi psibit fwtfc bitfc fwtec bitec bitip vbit serror iecurr limitr"


@dataclass(frozen=True)
class Case:
    rtt_ms: float = 60
    rate_mbps: float = 1000
    tcp: str | None = None
    """The congestion control; by default the host's."""
    slices: int = 200
    grid: int = 65
    analyses: int = 1
    slice_s: float = 0.025
    """The double's pace, between our open engine's and EFIT's at 65×65."""
    together: bool = False
    """Whether pieces run side by side, and write nothing until all end at once."""
    engine: str | None = None
    """A real engine's program, in place of the double."""

    @property
    def slots(self) -> int:
        return _PIECES_TOGETHER if self.together else 1

    @property
    def times_ms(self) -> list[int]:
        return [_FIRST_MS + index * (_SLICED_MS // self.slices) for index in range(self.slices)]

    def install_engine(self, folder: Path) -> list[str]:
        """Gives its command, which keeps to one core: the same for every side and every piece."""
        pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
        if self.engine:
            return [*pinned, shutil.which(self.engine) or str(Path(sys.executable).with_name(self.engine))]
        folder.mkdir()
        gfiles = [_GFILE_129] if self.grid == 129 else RECORDED.glob("g*")
        for path in (*gfiles, *RECORDED.glob("[am]*")):
            shutil.copyfile(path, folder / path.name)
        double = [sys.executable, "-IS", str(Path(__file__).with_name("engine.py")), str(folder)]
        return [
            *pinned,
            *double,
            str(self.slices * self.slice_s),
            str(self.slices),
            "together" if self.together else "steadily",
            # Several analyses' engines would have the site's cores, and spinning here they would take ours.
            "spin" if self.analyses == 1 else "sleep",
        ]


class Magnetics:
    """A machine whose 147 signals pass through eight measured slices, and are digitised at 10 kHz."""

    phases = Replay.phases

    def __init__(self, case: Case) -> None:
        self._case, self._replay = case, Replay(RECORDED, TABLES)
        self.name, self.tree, self.first_shot = self._replay.name, self._replay.tree, self._replay.first_shot

    def shot_numbers(self) -> Iterator[int]:
        return itertools.count(self.first_shot)

    def tree_model(self) -> TreeModel:
        return TreeModel(dict.fromkeys(self._measured(), "signal"))

    def data(self, shot: int) -> dict[str, dict[str, Signal]]:
        random = np.random.default_rng(shot)
        time = Signal(np.arange(SAMPLES, dtype=np.float32) * np.float32(_RECORD_MS / SAMPLES), "ms")
        nodes = {}
        for path, signal in self._measured().items():
            values = np.interp(time.data, np.linspace(0, _RECORD_MS, len(signal.data)), signal.data)
            noisy = values * (1 + 1e-3 * random.standard_normal(SAMPLES))
            nodes[path] = Signal(noisy.astype(np.float32), signal.units, (time,))
        return {"magnetics": nodes}

    def install(self, folder: Path) -> Path:
        return Path(os.environ.get("link_efit", TABLES))  # noqa: SIM112

    def analyses(self, folder: Path) -> dict[str, dict[str, Any]]:
        table = self._replay.analyses(folder)["efit01"]
        # The real snap file leaves out the weights that EFIT looks up by shot number, so they are the shot's.
        options = read_kfile(min(RECORDED.glob("k*")).read_bytes())["in1"]
        namelist = {"in1": {key: options[key] for key in _OF_THE_SHOT.split()}}
        table["setup"] |= {"snaps": {"efit01": str(SNAP)}, "namelist": namelist, "namelist_signals": {}}
        table["settings"] = {"times_ms": self._case.times_ms, "grid": self._case.grid}
        numbers = range(1, self._case.analyses + 1)
        return {f"efit{number:02d}": table | {"tree": f"EFIT{number:02d}"} for number in numbers}

    def _measured(self) -> dict[str, Signal]:
        nodes = self._replay.data(self.first_shot)["magnetics"]
        return {path: signal for path, signal in nodes.items() if path.startswith(".MAGNETICS")}
