"""Overhead: from the data-ready event to a readable result, less the code's own time as one process.

An EFIT run over the emulated WAN, with Slurm, by the whole product and by its peers in turn. Every figure is
a median over the rounds. It needs root, Slurm, rsync and the `benchmarks` extra, and uses a real mdsip if one
is on PATH. docs/performance.md has the method.
"""

import argparse
import json
import os
import sys
from collections import defaultdict
from dataclasses import asdict, fields, replace
from itertools import islice
from statistics import median
from typing import Any

from benchmarks.equilibrium import DATA
from benchmarks.overhead.case import Case, Magnetics
from benchmarks.overhead.peers import Peers
from benchmarks.overhead.product import Product, Timing
from benchmarks.overhead.stand import stand_for
from connectors.errors import IntershotError
from intershot.cli.serve import until_stopped
from intershot.local.slurm import LocalSlurm
from intershot.local.system import System
from intershot.simulator.tokamak.machine import Tokamak


def against_peers(case: Case, rounds: int, *, stock: bool, memory: bool) -> dict[str, Any]:
    machine, timings, alone_s, report = Magnetics(case), defaultdict(list), [], {}
    shots = machine.shot_numbers()
    with stand_for(case, machine) as stand:
        peers = Peers(case, stand)
        with System(stand.facility_file) as system, peers.expert:
            product = Product(stand, system)
            for number, shot in enumerate(islice(shots, rounds)):
                runs = product.fire(shot, machine.data(shot)).values()
                timings["ours"].append(max(runs, key=lambda run: run.turnaround_s))
                timings["expert"].append(peers.run_expert(shot, (number + 0.5) / rounds))
                timings["expert_srun"].append(peers.run_expert(shot, None))
                alone_s.append(peers.engine_alone_s())
            if memory:
                report["memory_mb"] = {"idle": round(product.memory_mb())}
                product.fire(shot + 1, machine.data(shot + 1), weighing=True)
                report["memory_mb"]["peak"] = round(product.peak_mb)
        if stock:
            timings["stock"].append(peers.run_stock(shot))
        report |= {"engine_s": median(alone_s), "floor_s": peers.floor_s(), "mdsplus": stand.mdsplus_kind}
    sides = {side: _summary(each, [median(alone_s)] * len(each)) for side, each in timings.items()}
    ours_s = sides["ours"]["overhead_s"]
    ratios = {
        f"vs_{side}": figures["overhead_s"] / ours_s for side, figures in sides.items() if side != "ours"
    }
    return {"ratios": ratios, **sides, **report}


def transp_chain(case: Case, rounds: int) -> dict[str, Any]:
    """The demo's tokamak and both open engines, with no peer. The codes' time is the ledger's `compute`."""
    machine = Tokamak()
    with stand_for(case, machine) as stand, System(stand.facility_file) as system:
        product = Product(stand, system)
        shots = [product.fire(shot, machine.data(shot)) for shot in islice(machine.shot_numbers(), rounds)]
    runs = {name: [shot[name] for shot in shots] for name in shots[0]}
    sides = {name: _summary(each, [run.stages["compute"] for run in each]) for name, each in runs.items()}
    return {"ratios": {}, **sides, "mdsplus": stand.mdsplus_kind}


def _summary(timings: list[Timing], engine_s: list[float]) -> dict[str, Any]:
    overheads_s = [timing.turnaround_s - own_s for timing, own_s in zip(timings, engine_s, strict=True)]
    stages = dict.fromkeys(stage for timing in timings for stage in timing.stages)
    return {
        "overhead_s": median(overheads_s),
        "turnaround_s": median(timing.turnaround_s for timing in timings),
        "each_overhead_s": [round(seconds, 3) for seconds in overheads_s],
        "stages": {
            stage: round(median(each.stages.get(stage, 0) for each in timings), 3) for stage in stages
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.overhead", description=__doc__)
    add, usual = parser.add_argument, Case()
    add("--all", action="store_true", help="also a stock Airflow DAG, which takes some minutes")
    add("--rounds", type=int, default=3)
    add("--rtt-ms", type=float, default=usual.rtt_ms)
    add("--rate-mbps", type=float, default=usual.rate_mbps)
    add("--tcp", metavar="NAME", help="the congestion control, such as cubic; by default the host's")
    add("--slices", type=int, default=usual.slices, choices=range(8, 4001), metavar="8..4000")
    add("--grid", type=int, default=usual.grid, choices=(65, 129))
    add(
        "--analyses",
        type=int,
        default=usual.analyses,
        help="ours runs so many at once; a peer still runs one",
    )
    add("--slice-s", type=float, default=usual.slice_s, help="the engine double's pace")
    add("--together", action="store_true", help="eight pieces that write nothing until all end at once")
    add("--engine", metavar="PROGRAM", help="intershot-equilibrium or efit, in place of the double")
    add("--transp", action="store_true", help="the demo's chain of EFIT and TRANSP, with no peer")
    add("--memory", action="store_true", help="fire one more shot, to find the product's peak memory")
    add("--json", action="store_true")
    given = parser.parse_args()
    case = Case(**{field.name: getattr(given, field.name) for field in fields(Case)})
    if not (LocalSlurm.available() and DATA.is_dir()):
        sys.exit(f"This benchmark needs Slurm's daemons and commands, munge, and DIII-D's files in {DATA}")
    if given.transp:
        case = replace(case, engine="intershot-equilibrium")
    try:
        with until_stopped():
            if given.transp:
                report = transp_chain(case, given.rounds)
            else:
                report = against_peers(case, given.rounds, stock=given.all, memory=given.memory)
            report |= {"case": asdict(case), "load": os.getloadavg()[0]}
            print(json.dumps(report, indent=None if given.json else 2))
    except IntershotError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
