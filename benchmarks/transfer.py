"""Large and small transfers against rsync, a dedicated channel against iperf3, and a target rate held."""

import argparse
import filecmp
import json
import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.wan import far_site, random_files
from connectors.route import Route
from connectors.ssh.bulk.files import local_files
from connectors.ssh.bulk.streams import Streams
from connectors.ssh.login import Login
from intershot.local.process import Service
from intershot.simulator.wan.profiles import symmetric

_LARGE_BYTES = 200_000_000
_DIRECTIONS = ("to", "from")
Copy = Callable[[str, Path, Path], object]


def ours(streams: Streams, direction: str, source: Path, into: Path) -> None:
    if direction == "to":
        streams.send(local_files([source]), str(into))
    else:
        streams.fetch(str(source.parent), [source.name], into)


@contextmanager
def warm_rsync(login: Login, scratch: Path) -> Iterator[Copy]:
    """Over a ControlMaster that is already logged in, with our cipher, and with no deltas to compute."""
    control, host = scratch / "control", f"{login.user}@{login.host}"
    ssh = ["ssh", "-F", "none", "-p", str(login.port), "-i", str(login.key), "-c", "aes128-gcm@openssh.com"]
    ssh += [f"-oUserKnownHostsFile={login.known_hosts}", "-oBatchMode=yes", "-S", str(control)]

    def copy(direction: str, source: Path, into: Path) -> None:
        ends = (source, f"{host}:{into}") if direction == "to" else (f"{host}:{source}", into)
        subprocess.run(["rsync", "-a", "--whole-file", "-e", shlex.join(ssh), *ends], check=True, timeout=600)

    with Service("ssh", [*ssh, "-MN", host], scratch / "ssh.log") as master:
        master.wait_until(control.exists)
        yield copy


def seconds(copy: Copy, direction: str, source: Path) -> float:
    into = source.with_name("copy")
    began = time.monotonic()
    copy(direction, source, into)
    taken_s = time.monotonic() - began
    names = [path.name for path in source.iterdir()]
    assert filecmp.cmpfiles(source, into / source.name, names, shallow=False)[0] == names
    shutil.rmtree(into)
    return taken_s


def against_rsync(count: int, size: int, warm_up_count: int, repeats: int) -> dict[str, dict[str, float]]:
    """Both are warm: each has just moved a few files the same way. The best of `repeats` counts."""
    cases = {}
    for rtt_ms in (60, 280):
        with far_site(symmetric(rtt_ms, 1000)) as (_, login, scratch), warm_rsync(login, scratch) as rsync:
            data = random_files(scratch / "data", count, size)
            warm_up = random_files(scratch / "warm", warm_up_count, min(size, 20_000_000))
            for direction in _DIRECTIONS:
                with Streams(login) as streams:
                    cold_s = seconds(partial(ours, streams), direction, data)
                    ours_s = min(seconds(partial(ours, streams), direction, data) for _ in range(repeats))
                seconds(rsync, direction, warm_up)
                rsync_s = min(seconds(rsync, direction, data) for _ in range(repeats))
                cases[f"{direction} {rtt_ms} ms"] = {
                    "ours_s": ours_s,
                    "rsync_s": rsync_s,
                    "ours_cold_s": cold_s,
                }
    return cases


def warm_rates_mbps(streams: Streams, scratch: Path) -> dict[str, float]:
    data, rates = random_files(scratch / "data", 1, _LARGE_BYTES), {}
    for direction in _DIRECTIONS:
        for name in (f"{direction}, cold", direction):
            rates[name] = _LARGE_BYTES * 8 / 1e6 / seconds(partial(ours, streams), direction, data)
    return rates


def has_listened(server: Service, times: int) -> bool:
    return server.log.read_text().count("listening") >= times


def channel() -> dict[str, float]:
    """Nobody tells us the channel's rate. iperf3 gets the better of one stream and four."""
    with far_site(symmetric(60, 200)) as (wan, login, scratch):
        with Streams(login) as streams:
            rates = warm_rates_mbps(streams, scratch)
        with wan.far.entered():
            server = Service(
                "iperf3", ["iperf3", "-s", "-B", login.host, "--forceflush"], scratch / "iperf.log"
            )
        with server:
            for number, count in enumerate((1, 4), 1):
                server.wait_until(partial(has_listened, server, number))
                command = ["iperf3", "-J", "-c", login.host, "-t", "8", "-P", str(count)]
                report = json.loads(subprocess.run(command, capture_output=True, timeout=60).stdout)
                rates[f"iperf {count}"] = report["end"]["sum_received"]["bits_per_second"] / 1e6
    return rates


def held(target_mbps: float) -> dict[str, float]:
    with (
        far_site(symmetric(280, 300, loss_percent=0.1)) as (_, login, scratch),
        Streams(login, Route(rate_mbps=target_mbps)) as streams,
    ):
        return warm_rates_mbps(streams, scratch)


def worst_against_rsync(cases: dict[str, dict[str, float]]) -> float:
    return min(case["rsync_s"] / case["ours_s"] for case in cases.values())


PARTS: dict[str, tuple[Callable[[], Any], Callable[[Any], float]]] = {
    "large_vs_rsync": (partial(against_rsync, 1, _LARGE_BYTES, 1, 1), worst_against_rsync),
    "small_vs_rsync": (partial(against_rsync, 200, 20_000, 200, 2), worst_against_rsync),
    "channel_vs_iperf": (
        channel,
        lambda rates: min(rates["to"], rates["from"]) / max(rates["iperf 1"], rates["iperf 4"]),
    ),
    "rate_held": (
        partial(held, 100),
        lambda rates: min(min(rates[way] / 100, 100 / rates[way]) for way in _DIRECTIONS),
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--only", choices=PARTS, action="append")
    arguments = parser.parse_args()
    report: dict[str, Any] = {"ratios": {}}
    for name in arguments.only or PARTS:
        measure, ratio = PARTS[name]
        figures = measure()
        report["ratios"][name] = ratio(figures)
        report[name] = {**figures, "load": os.getloadavg()[0]}
    print(json.dumps(report, indent=None if arguments.json else 2))


if __name__ == "__main__":
    main()
