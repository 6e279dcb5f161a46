"""Time from a launch to the job's first instruction: a step in a pilot against a batch job, on a real Slurm.

Slurm has its default scheduling and an idle, empty queue, the best that a batch job can meet.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path
from statistics import median
from uuid import uuid4

from codes.protocol import Piece
from intershot.local.process import free_port
from intershot.local.slurm import LocalSlurm
from intershot.local.sshd import LocalSshd
from intershot.sites.config import SiteConfig
from intershot.sites.job import Delivered, Job
from intershot.sites.site import Site

ROUNDS = 7
_CLOCK = Piece("clock", {}, "date +%s.%N > first; sleep 0.2; date +%s.%N > last", [["first", "last"]])


def timed(config: SiteConfig, pilot: str | None, rest_s: float) -> tuple[float, float]:
    """Seconds from the launch to the first instruction, and from the last to its file being here."""
    job = Job(uuid4().hex, [_CLOCK], {})
    with Site(config) as site:
        site.connect()
        time.sleep(random.uniform(rest_s, rest_s + 1))  # A shot comes at any moment of the scheduler's cycle.
        site.ship(job)
        launched = time.time()
        job_id = site.launch(job, pilot)
        if pilot and "." not in job_id:
            raise SystemExit("The job did not start in the pilot.")
        files = {
            news.filename: (float(news.content), time.time())
            for news in site.follow(job)
            if isinstance(news, Delivered)
        }
    return files["first"][0] - launched, files["last"][1] - files["last"][0]


def measure(home: Path) -> dict[str, object]:
    with LocalSshd(home, free_port()) as sshd, LocalSlurm(home) as slurm:
        table = {"ssh": sshd.login, "folder": str(home / "runs")}
        direct = SiteConfig.model_validate(table)
        batch = SiteConfig.model_validate(table | {"launcher": slurm.launcher | {"pilots": True}})
        with Site(batch) as site:
            site.request_pilot("pilot")
            while site.pilot("pilot").state == "queued":
                time.sleep(0.2)
        # Slurm holds a batch job back for up to 3 s after it last scheduled one, so let that pass.
        ways = {"sbatch": (batch, None, 4), "pilot": (batch, "pilot", 0.2), "direct": (direct, None, 0.2)}
        rounds = [{name: timed(*way) for name, way in ways.items()} for _ in range(ROUNDS)]
    start_s = {name: median(each[name][0] for each in rounds) for name in ways}
    return {
        "ratios": {"pilot_vs_sbatch": start_s["sbatch"] / start_s["pilot"]},
        "first_instruction_s": start_s,
        "delivery_s": median(times[1] for each in rounds for times in each.values()),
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
