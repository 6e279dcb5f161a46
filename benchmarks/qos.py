"""GA-A26397's test: goodput on the idle path, under a UDP blast, and under that blast when marked."""

import argparse
import json
import os
import shutil
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from benchmarks.wan import far_site, random_files
from connectors.route import Route
from connectors.ssh.bulk.haul import Progress
from connectors.ssh.bulk.streams import Streams
from connectors.ssh.login import Login
from intershot.simulator.wan.profiles import PROFILES

PAPER_MBPS = {"idle": 23, "blast": 3.2, "blast_marked": 23}
_EXPEDITED = 46
_BYTES, _AT_MOST_S = 60_000_000, 10


class _OutOfTimeError(Exception):
    pass


def goodput_mbps(login: Login, dscp: int, scratch: Path, direction: str) -> float:
    """Of one file, from the call to its return; or of what had arrived when time ran out."""
    there = scratch / f"there-{time.monotonic_ns()}"
    done_bytes = 0

    def watch(progress: Progress) -> None:
        nonlocal done_bytes
        done_bytes = progress.done_bytes
        if time.monotonic() - began > _AT_MOST_S:
            raise _OutOfTimeError

    with Streams(login, Route(dscp)) as streams:
        streams.send({}, str(there))
        streams.fetch(str(there), [], there)
        began = time.monotonic()
        with suppress(_OutOfTimeError):
            if direction == "to":
                streams.send({"file": scratch / "data" / "file0"}, str(there), tell=watch)
            else:
                streams.fetch(str(scratch / "data"), ["file0"], there, tell=watch)
        seconds = time.monotonic() - began
    shutil.rmtree(there, ignore_errors=True)
    return done_bytes * 8 / 1e6 / seconds


def measure(algorithm: str, direction: str) -> dict[str, float]:
    profile = replace(PROFILES["diiid-nersc"], congestion_control=algorithm)
    with far_site(profile) as (wan, login, scratch), ExitStack() as stack:
        wan.far.sysctl("ipv4.tcp_reflect_tos", 1)
        login = login.model_copy(update={"timeout_s": 60})
        random_files(scratch / "data", 1, _BYTES)
        rates = {"idle": goodput_mbps(login, 0, scratch, direction)}
        stack.enter_context(
            wan.blast(wan.far if direction == "to" else wan.near, 1.3 * profile.out.rate_mbps)
        )
        rates["blast_marked"] = goodput_mbps(login, _EXPEDITED, scratch, direction)
        rates["blast"] = goodput_mbps(login, 0, scratch, direction)
    return {case: rates[case] for case in PAPER_MBPS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--tcp", default="cubic", help="the congestion control; the default is Linux's")
    arguments = parser.parse_args()
    rates = {direction: measure(arguments.tcp, direction) for direction in ("to", "from")}
    report = {
        "ratios": {"marked_vs_idle": min(each["blast_marked"] / each["idle"] for each in rates.values())},
        "goodput_mbps": {**rates, "paper": PAPER_MBPS},
        "tcp": arguments.tcp,
        "load": os.getloadavg()[0],
    }
    print(json.dumps(report, indent=None if arguments.json else 2))


if __name__ == "__main__":
    main()
