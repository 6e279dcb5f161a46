"""A machine on a grid: the linear maps from currents to the sensors' readings and to flux."""

from functools import cached_property
from pathlib import Path

import numpy as np

from codes.efit.engine.cache import cached
from codes.efit.engine.grad_shafranov import GradShafranov
from codes.efit.engine.grid import Array, Grid
from codes.efit.engine.machine import Machine

_TABLE_SOURCES = ("green.py", "machine.py", "model.py")


class Model:
    """Circuits are the F-coils, the E-coils and the vessel's segments. Sensors are loops, then probes."""

    def __init__(self, machine: Machine, width: int, height: int) -> None:
        self.machine = machine
        self.grid = Grid(np.linspace(*machine.r_range_m, width), np.linspace(*machine.z_range_m, height))
        plasma = self._tables("plasma")
        self.plasma_signals = plasma["signals"]
        """Indexed `[node, sensor]`."""
        self.plasma_flux = GradShafranov(self.grid, plasma["floor"])
        self._coils = self._tables("coils")

    def circuit_tables(self, with_vessel: bool) -> tuple[Array, Array]:
        """Indexed `[circuit, sensor]` and `[circuit, node]`."""
        tables = self._coils_and_vessel if with_vessel else self._coils
        return tables["signals"], tables["flux"]

    @cached_property
    def _coils_and_vessel(self) -> dict[str, Array]:
        return {name: np.vstack([self._coils[name], table]) for name, table in self._tables("vessel").items()}

    def _tables(self, kind: str) -> dict[str, Array]:
        machine = self.machine

        def compute() -> dict[str, Array]:
            # Only now, since it imports scipy, which would double the start-up of a run with cached tables.
            from codes.efit.engine import green

            if kind == "plasma":
                return green.plasma_tables(machine, self.grid)
            conductors = [machine.vessel] if kind == "vessel" else [machine.f_coils, machine.e_coils]
            return green.conductor_tables(machine, self.grid, conductors)

        sources = [Path(__file__).with_name(name).read_bytes() for name in _TABLE_SOURCES]
        return cached(
            b"\0".join([f"{kind} {self.grid.shape}".encode(), machine.description, *sources]), compute
        )
