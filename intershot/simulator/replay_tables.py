"""What a replay needs from the machine's tables, checked against the k-files before anything starts."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from codes.efit.engine.library import machine_file
from codes.efit.engine.machine import MOST_PARTS, read_machine
from codes.efit.engine.wall import read_outline
from codes.efit.inputs import KEYS
from codes.namelist import array, as_list, read_namelists
from connectors.errors import PermanentError
from intershot.simulator.replay_kfiles import KFile

SINGLE_CHANNELS = {"current": "IP", "field": "BT", "reference_flux": "PSIREF"}

_NODE_NAME = re.compile(r"[A-Z][A-Z0-9_]{0,11}")
_RESERVED = re.compile("|".join([*SINGLE_CHANNELS, *SINGLE_CHANNELS.values(), r"[EF]COIL\d+"]), re.IGNORECASE)


@dataclass(frozen=True)
class Tables:
    device: str
    channels: dict[str, list[str]]
    """By kind, each with a name that a node can have."""
    f_coil_turns: NDArray[np.float64]

    @classmethod
    def read(cls, folder: Path, kfiles: list[KFile]) -> Self:
        try:
            tables = cls._read(folder, kfiles[0].shot)
            if any(kfile.numbers("limitr")[0] <= 0 for kfile in kfiles):
                read_outline((folder / "lim.dat").read_bytes(), kfiles[0].shot)
        except OSError as error:
            raise PermanentError(f"The table {error.filename} cannot be read: {error.strerror}") from None
        except PermanentError as error:
            raise PermanentError(f"The tables in {folder} cannot be used: {error}") from None
        for kfile in kfiles:
            tables._check_counts(kfile, folder)
        return tables

    @classmethod
    def _read(cls, folder: Path, shot: int) -> Self:
        content = machine_file(shot, folder / "green").read_bytes()
        machine, groups = read_machine(content), read_namelists(content)

        probes, loops = len(machine.probes.centres_m), len(machine.loops_m)
        names = [
            str(name).strip().upper()
            for key, count in (("mpnam2", probes), ("lpname", loops))
            for name in as_list(groups.get("in3", {}).get(key, []))[:count]
        ]
        usable = {name for name in names if _NODE_NAME.fullmatch(name) and not _RESERVED.fullmatch(name)}
        if len(usable) < probes + loops:
            names = _numbered("PROBE", probes) + _numbered("LOOP", loops)
        channels = {
            "probes": names[:probes],
            "flux_loops": names[probes:],
            "f_coils": _numbered("FCOIL", len(machine.f_coils.turns)),
            "e_coils": _numbered("ECOIL", len(machine.e_coils.turns)),
        }
        turns = array(groups.get("in3", {}), "turnfc", len(channels["f_coils"]))
        return cls(str(groups.get("machinein", {}).get("device", "DIII-D")), channels, turns)

    def _check_counts(self, kfile: KFile, folder: Path) -> None:
        for kind in ("probes", "flux_loops"):
            keys, count = KEYS[kind], len(self.channels[kind])
            given = len(as_list(kfile.groups["in1"].get(keys.values, [])))
            # Some k-files pad their arrays with zeros.
            too_many = kfile.numbers(keys.values, MOST_PARTS)[count:].any()
            if too_many or (given < count and kfile.numbers(keys.weights, count).any()):
                raise PermanentError(
                    f"The machine in {folder} has {count} {kind.replace('_', ' ')}, "
                    f"but {kfile.name} gives {given} values of {keys.values.upper()}"
                )


def _numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}{number}" for number in range(1, count + 1)]
