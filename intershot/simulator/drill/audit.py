"""Looks at MDSplus, the sites and the ledger, each by itself, and only then compares them.

MDSplus is read with plain mdsthin, and the sites through their own disks and scheduler, so that no fault
in Intershot's connectors can hide itself.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mdsthin
import numpy as np
import psutil
from mdsthin.exceptions import MdsException

from intershot.ledger.models import Attempt, Lease, Run
from intershot.local.process import lives
from intershot.simulator.drill.rig import Rig

Key = tuple[int, str]
"""A shot and an analysis."""
FOREIGN_NODE = "\\TOP.RESULTS.GEQDSK:RMAXIS"
FOREIGN_VALUE = 1234.5
_GAP = 20


@dataclass
class Verdict:
    """A sentence for each breach of the promise."""

    succeeded: int = 0
    lost: list[str] = field(default_factory=list)
    duplicated: list[str] = field(default_factory=list)
    corrupted: list[str] = field(default_factory=list)
    leaked: list[str] = field(default_factory=list)


class Audit:
    def __init__(self, rig: Rig, shots: Mapping[int, bool], foreign: set[int]) -> None:
        """`shots` says whether each can have results. Someone else wrote the `foreign` pulses of EFIT01."""
        self._rig, self._shots, self._foreign = rig, shots, foreign
        self.verdict = Verdict()

    def while_running(self) -> None:
        with mdsthin.Connection(self._rig.world.mdsplus.address) as self._mds:
            self._mds.get("TreeShr->TreeUsePrivateCtx(val(1))")
            self._check_foreign_pulses()
            in_mdsplus = self._results_in_mdsplus()
        self._check_ledger(in_mdsplus)
        self._check_sites()

    def after_stopping(self, processes: list[psutil.Process]) -> None:
        """`processes` were Intershot's."""
        leaked = self.verdict.leaked
        leaked += [f"process {each.pid} outlived Intershot" for each in processes if lives(each)]
        leaked += [f"OSCARS still has the circuit {name}" for name in self._rig.world.oscars.held()]
        if slurm := self._rig.world.slurm:
            jobs = slurm.command("squeue", "--noheader", "--states=PENDING,RUNNING", "--format=%j")
            leaked += [f"Slurm still has {name}" for name in jobs.split()]

    def _results_in_mdsplus(self) -> dict[Key, int]:
        complete: dict[Key, list[int]] = defaultdict(list)
        for tree in {analysis.tree for analysis in self._rig.facility.analyses.values()}:
            for pulse in self._pulses(tree):
                if self._value(tree, pulse, "\\TOP.INTERSHOT:COMPLETE") == 1:
                    shot, analysis = (
                        self._value(tree, pulse, f"\\TOP.INTERSHOT:{name}") for name in ("SHOT", "ANALYSIS")
                    )
                    complete[int(shot or 0), str(analysis)].append(pulse)
                    if not self._is_right(tree, pulse, int(shot or 0)):
                        self.verdict.corrupted.append(
                            f"{tree} {pulse} is marked complete, but is not shot {shot}'s plasma"
                        )
        for shot, possible in self._shots.items():
            for analysis in self._rig.facility.analyses:
                self._check_result(shot, analysis, possible, complete[shot, analysis])
        return {key: pulses[0] for key, pulses in complete.items() if pulses}

    def _check_result(self, shot: int, analysis: str, possible: bool, pulses: list[int]) -> None:
        pointer = self._value(self._rig.facility.index_tree, shot, f"\\TOP:{analysis}")
        if len(pulses) > possible:
            self.verdict.duplicated.append(f"{analysis} of shot {shot} has results in pulses {pulses}")
        elif possible and not pulses:
            self.verdict.lost.append(f"{analysis} of shot {shot} has no result in MDSplus")
        elif pointer != next(iter(pulses), None):
            self.verdict.corrupted.append(
                f"the index of shot {shot} gives {pointer} for {analysis}, not {pulses}"
            )
        else:
            self.verdict.succeeded += possible

    def _pulses(self, tree: str) -> list[int]:
        pulses = list(self._shots)
        pulse = last_seen = self._rig.facility.mdsplus.pulse_range[0]
        while pulse < last_seen + _GAP:
            if self._value(tree, pulse, "1"):
                pulses.append(last_seen := pulse)
            pulse += 1
        return pulses

    def _is_right(self, tree: str, pulse: int, shot: int) -> bool:
        """Against the simulator's truth: the stored energy throughout, and that the whole shot is there."""
        raw = self._rig.facility.mdsplus.tree
        if tree == "EFIT01":
            truth, energy = "\\TOP.TRUTH:WMHD", self._value(tree, pulse, "\\EFIT_A_EQDSK:WMHD")
            time_ms, maps = (
                self._value(tree, pulse, f"\\EFIT_G_EQDSK:{name}") for name in ("GTIME", "PSIRZ")
            )
        else:
            truth = "\\TOP.TRUTH:WTH"
            maps, volumes, time_s = (
                self._value(tree, pulse, f"\\{name}") for name in ("UTHRM", "DVOL", "TIME1D")
            )
            if maps is None or volumes is None or time_s is None:
                return False
            energy, time_ms = (maps * volumes).sum(axis=1), time_s * 1e3
        known, known_ms = self._value(raw, shot, truth), self._value(raw, shot, f"dim_of({truth})")
        if any(each is None for each in (energy, time_ms, maps, known)) or len(maps) != len(time_ms):
            return False
        error = np.median(abs(energy / np.interp(time_ms, known_ms, known) - 1))
        whole = np.ptp(time_ms) > 0.8 * np.ptp(known_ms) and np.diff(time_ms).max() < 120
        return bool(error < 0.05 and whole and np.isfinite(maps).all())

    def _check_foreign_pulses(self) -> None:
        for pulse in self._foreign:
            untouched = self._value("EFIT01", pulse, "\\TOP.INTERSHOT:OWNER") is None
            if not untouched or self._value("EFIT01", pulse, FOREIGN_NODE) != FOREIGN_VALUE:
                self.verdict.corrupted.append(f"someone else's EFIT01 {pulse} was written to")

    def _value(self, tree: str, pulse: int, expression: str) -> Any:
        try:
            self._mds.openTree(tree, pulse)
        except MdsException:
            return None
        try:
            return self._mds.get(f"data({expression})").data()
        except MdsException:
            return None
        finally:
            self._mds.closeTree(tree, pulse)

    def _check_ledger(self, in_mdsplus: dict[Key, int]) -> None:
        verdict = self.verdict
        for shot, possible in self._shots.items():
            for analysis in self._rig.facility.analyses:
                runs = list(Run.objects.filter(shot=shot, analysis=analysis).order_by("number"))
                pulses = [run.pulse for run in runs if run.state in Run.WITH_RESULT]
                told = "; ".join(f"{run.state}: {run.reason}" for run in runs) or "no run"
                if any(run.state in Run.OPEN for run in runs) or not (possible or (runs and runs[-1].reason)):
                    verdict.lost.append(f"{analysis} of shot {shot} did not end with a reason ({told})")
                elif pulses[:1] != [*filter(None, [in_mdsplus.get((shot, analysis))])]:
                    verdict.corrupted.append(
                        f"the ledger and MDSplus differ on {analysis} of shot {shot} ({told})"
                    )
        unfinished = Attempt.objects.filter(cleaned=False).select_related("run")
        verdict.leaked += [
            f"the ledger has {attempt.job_name} as still on its site" for attempt in unfinished
        ]
        held = Counter(Lease.objects.filter(state=Lease.State.RUNNING).values_list("site", flat=True))
        verdict.leaked += [f"{count} pilots are held on {site}" for site, count in held.items() if count > 1]

    def _check_sites(self) -> None:
        starts = Counter((self._rig.props / "starts").read_text().splitlines())
        self.verdict.duplicated += [
            f"{piece} was started {count} times" for piece, count in starts.items() if count > 1
        ]
        roots = [Path(site.folder) for site in self._rig.facility.sites.values()]
        self.verdict.leaked += [f"the folder {path}" for root in roots for path in root.glob("[!.]*")]
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                folder = Path(process.cwd())
                if any(folder.is_relative_to(root) for root in roots) and ".pilots" not in folder.parts:
                    self.verdict.leaked.append(f"the process {process.name()} in {folder}")
