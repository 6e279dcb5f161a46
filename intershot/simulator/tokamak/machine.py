"""The simulated tokamak as the demo sees it: shots, their raw data, and the analyses that suit them."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from codes.namelist import write_namelists
from connectors.signals import Signal, TreeModel
from intershot.simulator.tokamak import design, kinetics, magnetics
from intershot.simulator.tokamak.discharge import Discharge, fizzle, run_discharge
from intershot.simulator.tokamak.scenario import STEP_S, Scenario
from intershot.simulator.tokamak.tables import write_tables
from intershot.simulator.tokamak.truth import Truth, truth_of

Flaw = Literal["no_plasma", "dead_probe", "nan_channel"]
DEAD_PROBE = "BP07"
NAN_CHANNEL = "FL05"

_SNAP_FILE = "efit_snap.dat"
_SNAP = {
    "iecurr": 1,
    "kppcur": 2,
    "kffcur": 2,
    "pcurbd": 1.0,
    "fcurbd": 1.0,
    "serror": 0.003,
    "errsil": 0.002,
    "vbit": 10.0,
    "mxiter": -50,
    "error": 1e-4,
    "errmin": 1e-4,
    "relip": design.MAJOR_RADIUS_M,
    "aelip": 0.45,
    "eelip": 1.5,
    "fitdelz": True,
    "ifitdelz": 3,
    # By default EFIT fits the plasma's height only once nearly converged, and these plasmas drift off first.
    "errdelz": 10.0,
    "iavem": 5,
}
_TRUTH_NODES = {
    "IP": ("current_a", "A"),
    "RMAXIS": ("axis_r_m", "m"),
    "ZMAXIS": ("axis_z_m", "m"),
    "RBBBS": ("boundary_r_m", "m"),
    "ZBBBS": ("boundary_z_m", "m"),
    "DIVERTED": ("diverted", "1"),
    "VOLUME": ("volume_m3", "m^3"),
    "Q95": ("q95", "1"),
    "LI": ("li", "1"),
    "BETAP": ("beta_poloidal", "1"),
    "WMHD": ("stored_energy_j", "J"),
    "WTH": ("thermal_energy_j", "J"),
}


class Tokamak:
    """A seed and a shot number decide everything about a shot. `flaws` spoils the shots that it names."""

    name = design.NAME
    tree = design.NAME
    first_shot = 10001
    phases = ("magnetics", "kinetics")

    def __init__(self, seed: int = 0, flaws: Mapping[int, Flaw] | None = None) -> None:
        self._seed = seed
        self._flaws = dict(flaws or {})

    def shot_numbers(self) -> Iterator[int]:
        return itertools.count(self.first_shot)

    def tree_model(self) -> TreeModel:
        random = np.random.default_rng(0)
        phases = _recorded(run_discharge(Scenario.draw(random), steps=3), None, random).values()
        return TreeModel(
            {path: "signal" if node.axes else "numeric" for nodes in phases for path, node in nodes.items()}
        )

    def data(self, shot: int) -> dict[str, dict[str, Signal]]:
        random = np.random.default_rng([self._seed, shot, 1])
        return _recorded(_discharge(self._seed, shot), self._flaws.get(shot), random)

    def truth(self, shot: int) -> Truth:
        if self._flaws.get(shot) == "no_plasma":
            raise ValueError(f"Shot {shot} has no plasma")
        return truth_of(_discharge(self._seed, shot))

    def install(self, folder: Path) -> Path:
        write_tables(folder / "link_efit")
        (folder / _SNAP_FILE).write_bytes(write_namelists({"efitin": _SNAP}))
        return folder / "link_efit"

    def analyses(self, folder: Path) -> dict[str, dict[str, Any]]:
        snaps = {"magnetics": str(folder.absolute() / _SNAP_FILE)}
        return {
            "efit01": {
                "code": "efit",
                "tree": "EFIT01",
                "needs": {"all_of": ["magnetics"]},
                "setup": magnetics.efit_setup(self.tree) | {"snaps": snaps},
                # Just above the first and last equilibria's current, so no slice averages over the quench.
                "settings": {"step_ms": 1e3 * STEP_S, "least_current_ka": 260.0},
            },
            "transp": {
                "code": "transp",
                "tree": "TRANSP",
                "needs": {"all_of": ["kinetics"], "analyses": ["efit01"]},
                "setup": kinetics.transp_setup(self.tree) | {"equilibrium": "efit01"},
                # The beams' ions slow down in about ten milliseconds.
                "settings": {"time_step_s": 0.01, "smoothing_s": 0.01},
            },
        }


@lru_cache(maxsize=2)
def _discharge(seed: int, shot: int) -> Discharge:
    return run_discharge(Scenario.draw(np.random.default_rng([seed, shot])))


def _recorded(
    discharge: Discharge, flaw: Flaw | None, random: np.random.Generator
) -> dict[str, dict[str, Signal]]:
    currents = fizzle(discharge.scenario) if flaw == "no_plasma" else discharge.currents()
    early = magnetics.measure_magnetics(currents, discharge.scenario.toroidal_field_t, random)
    late = kinetics.measure_kinetics(discharge, random)
    if flaw == "no_plasma":
        return {"magnetics": early, "kinetics": {path: _stuck(node, 0.0) for path, node in late.items()}}
    if flaw is not None:
        name, reading = {"dead_probe": (DEAD_PROBE, 0.0), "nan_channel": (NAN_CHANNEL, np.nan)}[flaw]
        path = f"{magnetics.BRANCH}:{name}"
        early[path] = _stuck(early[path], reading)
    return {"magnetics": early | _truth_nodes(truth_of(discharge)), "kinetics": late}


def _stuck(node: Signal, reading: float) -> Signal:
    return replace(node, data=np.full_like(node.data, reading)) if node.axes else node


def _truth_nodes(truth: Truth) -> dict[str, Signal]:
    time = Signal(1e3 * truth.time_s, "ms")
    nodes = {}
    for node, (name, units) in _TRUTH_NODES.items():
        values = getattr(truth, name)
        points = [Signal(np.arange(size), "1") for size in values.shape[1:]]
        nodes[f".TRUTH:{node}"] = Signal(values, units, (*points, time))
    return nodes
