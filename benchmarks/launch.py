"""Time from a launch to the job's first instruction: a step in a pilot against a batch job, on a real Slurm.

Slurm has its default scheduling and an idle, empty queue, the best that a batch job can meet. Its scheduler
looks once a second, so the batch jobs are spread evenly over that second, and times are means.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from uuid import uuid4

from codes.protocol import Piece
from intershot.local.ports import free_port
from intershot.local.slurm import LocalSlurm
from intershot.local.sshd import LocalSshd
from intershot.sites.config import SiteConfig
from intershot.sites.job import Delivered, Job
from intershot.sites.site import Site

ROUNDS = 8
_REST_S = 6  # Slurm holds batch jobs back for 3 s after it has scheduled, as it does when one starts or ends.
_CLOCK = Piece("clock", {}, "date +%s.%N > first; sleep 0.2; date +%s.%N > last", [["first", "last"]])


class Timing(NamedTuple):
    launched_at: float
    started_at: float
    delivery_s: float
    """From the last instruction to its file being here."""


def timed(config: SiteConfig, pilot: str | None, launch_at: float) -> Timing:
    job = Job(uuid4().hex, [_CLOCK], {})
    with Site(config) as site:
        site.connect()
        if pilot:
            site.pilot(pilot)  # As the dispatcher does between shots.
        site.ship(job)
        time.sleep(max(0, launch_at - time.time()))
        launched_at = time.time()
        job_id = site.launch(job, pilot)
        if pilot and "." not in job_id:
            raise SystemExit("The job did not start in the pilot.")
        files = {
            news.filename: (float(news.content), time.time())
            for news in site.follow(job)
            if isinstance(news, Delivered)
        }
    return Timing(launched_at, files["first"][0], files["last"][1] - files["last"][0])


def measure(home: Path) -> dict[str, object]:
    timings: dict[str, list[Timing]] = {"sbatch": [], "pilot": [], "direct": []}
    with LocalSshd(home, free_port()) as sshd, LocalSlurm(home) as slurm:
        table = {"ssh": sshd.login, "folder": str(home / "runs")}
        direct = SiteConfig.model_validate(table)
        batch = SiteConfig.model_validate(table | {"launcher": slurm.launcher | {"pilots": True}})
        with Site(batch) as site:
            site.request_pilot("pilot")
            while site.pilot("pilot").state == "queued":
                time.sleep(0.2)
        scheduled_at = timed(batch, None, 0).started_at
        for number in range(ROUNDS):
            timings["pilot"].append(timed(batch, "pilot", time.time() + 1))
            timings["direct"].append(timed(direct, None, time.time() + 0.5))
            timings["sbatch"].append(timed(batch, None, scheduled_at + _REST_S + number / ROUNDS))
            scheduled_at = timings["sbatch"][-1].started_at
    start_s = {way: mean(one.started_at - one.launched_at for one in many) for way, many in timings.items()}
    return {
        "ratios": {"pilot_vs_sbatch": start_s["sbatch"] / start_s["pilot"]},
        "first_instruction_s": start_s,
        "delivery_s": mean(one.delivery_s for many in timings.values() for one in many),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if not LocalSlurm.available():
        raise SystemExit("This benchmark needs munge, slurmctld, slurmd and Slurm's client commands.")
    with tempfile.TemporaryDirectory() as home:
        print(json.dumps(measure(Path(home)), indent=None if arguments.json else 2))


if __name__ == "__main__":
    main()
