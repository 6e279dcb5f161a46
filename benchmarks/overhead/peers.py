"""Gives the peers the same job as the product, and checks that they come to the same result."""

import itertools
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.overhead.case import Case
from benchmarks.overhead.expert import Expert
from benchmarks.overhead.product import Timing
from benchmarks.overhead.stand import SITE, Stand
from benchmarks.overhead.steps import TREE, Order
from benchmarks.overhead.stock import run_stock
from codes.efit.inputs import KEYS
from codes.efit.snap import fit_options
from codes.efit.tree import G, tree_model
from connectors.mdsplus.calls import Call
from connectors.mdsplus.connection import Query
from connectors.mdsplus.names import full_path
from connectors.mdsplus.trees import create_model, create_pulse

_REST_S = 4  # Slurm holds batch jobs back for 3 s after it has scheduled, as it does when one ends.
_NO_COMPRESSION = 'TreeSetNciItm(getnci($1,"NID_NUMBER"),2,1024)'


class Peers:
    def __init__(self, case: Case, stand: Stand) -> None:
        self._case, self._stand, self._home = case, stand, stand.facility.home
        self._pulses = itertools.count(1)
        self._order = _order(case, stand)
        self.expert = Expert(self._order, self._home / "expert")
        create_model(stand.mdsplus, TREE, tree_model())

    def run_expert(self, shot: int, phase: float | None) -> Timing:
        """`phase` places the run within the second of Slurm's rounds and of the polls. None is for srun."""

        def run(pulse: int) -> Timing:
            time.sleep(_REST_S + (phase or 0))
            self.expert.run(shot, pulse, phase)
            self._folder = self._home / "expert" / str(pulse)
            return Timing(sum(self.expert.stages.values()), dict(self.expert.stages))

        return self._checked(shot, run)

    def run_stock(self, shot: int) -> Timing:
        return self._checked(shot, lambda pulse: run_stock(self._order, shot, pulse, self._home / "stock"))

    def engine_alone_s(self) -> float:
        """The code's own time: one process on its core, over the k-files of the expert's last run."""
        with TemporaryDirectory() as folder:
            for path in (*self._folder.glob("k*"), self._folder / "answers", self._folder / "job.sh"):
                shutil.copy(path, folder)
            began = time.monotonic()
            subprocess.run(["sh", "job.sh"], cwd=folder, stdout=subprocess.DEVNULL, check=True)
            return time.monotonic() - began

    def floor_s(self) -> float:
        """One round trip, and the line's time for the k-files and for the output that comes at the end."""
        inputs, outputs = (sum(p.stat().st_size for p in self._folder.glob(f"[{k}]1*")) for k in ("k", "agm"))
        late = outputs if self._case.together else outputs / self._case.slices
        return self._case.rtt_ms / 1e3 + self._case.analyses * 8 * (inputs + late) / (
            self._case.rate_mbps * 1e6
        )

    def _checked(self, shot: int, run: Callable[[int], Timing]) -> Timing:
        mdsplus, pulse = self._stand.mdsplus, next(self._pulses)
        create_pulse(mdsplus, TREE, pulse)
        calls = [Call(_NO_COMPRESSION, full_path(node)) for node in self._order.nodes]
        mdsplus.in_pulse(TREE, pulse, calls, write=True)
        timing = run(pulse)
        query = {"flux": Query(full_path(f"{G}:SSIMAG"))}
        ours, theirs = (
            mdsplus.read(*place, query)["flux"].data for place in (("EFIT01", shot), (TREE, pulse))
        )
        # Each of our pieces starts the double's recording afresh.
        count = len(theirs) // self._case.slots
        if len(ours) != len(theirs) or not np.allclose(ours[:count], theirs[:count], rtol=0.01):
            raise SystemExit("The peer's result is not the product's.")
        return timing


def _order(case: Case, stand: Stand) -> Order:
    facility = stand.facility
    site, code = facility.sites[SITE], facility.analyses["efit01"].bound_code
    settings, engine = code.settings_model()(), site.engines["efit"]
    sources, options = code.sources(settings), fit_options(code.setup, settings)
    options["in1"] = {key: value for key, value in options["in1"].items() if "(" not in key}
    options["in1"] |= {"iout": 4, "rcentr": code.setup.field_radius_m}
    variables = [f"{name}={value}" for name, value in engine.environment.items()]
    command = shlex.join(["env", "OMP_NUM_THREADS=1", *variables, *engine.command, str(case.grid)])
    return Order(
        mdsplus=stand.mdsplus.address,
        tree=facility.mdsplus.tree,
        signals={
            KEYS[kind].values: [sources[channel.name].expression for channel in channels]
            for kind, channels in code.setup.lists().items()
            if channels
        },
        options=options,
        times_ms=case.times_ms,
        nodes=[node for node, usage in tree_model().nodes.items() if usage == "signal"],
        script=f"#!/bin/sh\nulimit -s unlimited\n{command} < answers\n",
        slurm_conf=site.launcher.environment["SLURM_CONF"],
        login=site.ssh.model_dump(mode="json"),
        folder=str(Path(site.folder).with_name("peers")),
    )
