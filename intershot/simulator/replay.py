"""A real shot played back from its k-files: measurements become waveforms, and options a snap file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codes.efit.inputs import KEYS, SENSORS
from codes.efit.measurements import UNITS
from codes.namelist import write_namelists
from connectors.signals import Signal, TreeModel
from intershot.simulator.replay_kfiles import read_kfiles, split_options
from intershot.simulator.replay_tables import SINGLE_CHANNELS, Tables

_SNAP_FILE = "efit_snap.dat"
_EFITS_RCENTR_M = 1.6955
_NO_OPTIONS = {"ishot", "itime", "itimeu", "brsptu", "efitversion", *(keys.values for keys in KEYS.values())}


class Replay:
    """`tables` is the machine's folder in EFIT's `link_efit` layout."""

    tree = "REPLAY"
    phases = ("magnetics",)

    def __init__(self, folder: Path, tables: Path) -> None:
        kfiles = read_kfiles(folder)
        machine = Tables.read(tables, kfiles)
        self.name, self.first_shot = machine.device, kfiles[0].shot
        self._tables, self._channels = tables.absolute(), machine.channels
        self._time = Signal(np.array([kfile.time_ms for kfile in kfiles]), "ms")
        self._radius_m = float(kfiles[0].numbers("rcentr")[0]) or _EFITS_RCENTR_M

        for kfile in kfiles:
            kfile.use_ampere_turns(machine.f_coil_turns)
        self._waveforms: dict[str, Signal] = {}
        for kind, names in (
            {kind: [name] for kind, name in SINGLE_CHANNELS.items()} | self._channels
        ).items():
            keys = KEYS[kind]
            table = np.array([kfile.numbers(keys.values, len(names)) for kfile in kfiles])
            if kind in SENSORS:
                _unstick(table)
            for name, column in zip(names, table.T.copy(), strict=True):
                self._waveforms[f".MAGNETICS:{name}"] = Signal(column, UNITS.get(kind, "A"), (self._time,))
            for kfile in kfiles:
                kfile.spell_out(keys.weights, len(names))
                kfile.spell_out(keys.bits, len(names))
        self._snap, self._varying = split_options(kfiles, _NO_OPTIONS)

    def shot_numbers(self) -> Iterator[int]:
        yield self.first_shot

    def tree_model(self) -> TreeModel:
        return TreeModel(dict.fromkeys(self.data(self.first_shot)["magnetics"], "signal"))

    def data(self, shot: int) -> dict[str, dict[str, Signal]]:
        if shot != self.first_shot:
            raise ValueError(f"This replay has only shot {self.first_shot}")
        options = {path: self._option(self._varying[place]) for place, path in self._option_paths().items()}
        return {"magnetics": self._waveforms | options}

    def install(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _SNAP_FILE).write_bytes(write_namelists(self._snap))
        return self._tables

    def analyses(self, folder: Path) -> dict[str, dict[str, Any]]:
        top = f"\\{self.tree}::TOP"

        def source(name: str) -> dict[str, Any]:
            return {"source": {"expression": f"{top}.MAGNETICS:{name}", "time_base": "slices"}}

        signals: dict[str, dict[str, Any]] = {}
        for (group, key), path in self._option_paths().items():
            signals.setdefault(group, {})[key] = {"expression": top + path, "axes": 2}
        setup = {
            **{kind: source(name) for kind, name in SINGLE_CHANNELS.items()},
            **{kind: source("{name}") | {"channels": names} for kind, names in self._channels.items()},
            "field_radius_m": self._radius_m,
            "snaps": {"recorded": str(folder.absolute() / _SNAP_FILE)},
            "namelist_signals": signals,
        }
        return {
            "efit01": {
                "code": "efit",
                "tree": "EFIT01",
                "needs": {"all_of": ["magnetics"]},
                "setup": setup,
                # A k-file's measurements are averages already.
                "settings": {"times_ms": self._time.data.tolist(), "average_ms": 0.0},
            }
        }

    def _option(self, rows: NDArray[Any]) -> Signal:
        return Signal(rows, "1", (Signal(np.arange(rows.shape[1]), "1"), self._time))

    def _option_paths(self) -> dict[tuple[str, str], str]:
        # A key with its group or subscript can be too long for a node's name.
        return {place: f".OPTIONS:OPTION{number}" for number, place in enumerate(self._varying, 1)}


def _unstick(table: NDArray[np.float64]) -> None:
    """Edited copies of one k-file repeat its readings, which screening would take for stuck sensors.

    So the last reading of each such sensor is moved by one bit, far below a k-file's precision.
    """
    repeated = (table == table[0]).all(axis=0) & (table[0] != 0)
    table[-1, repeated] = np.nextafter(table[-1, repeated], 0)
