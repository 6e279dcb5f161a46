"""MDSplus on the WAN emulator: our batches against one call each, and GA-A25106's thin against distributed.

The peer is mdsthin, MDSplus's own client. It is asked for bare data, while we also read each signal's units
and axis, and read back all that we write. The table needs a real mdsip and the Python package MDSplus.
"""

import argparse
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import mdsthin
import numpy as np

from connectors.mdsplus import throughput, trees
from connectors.mdsplus.calls import Call
from connectors.mdsplus.connection import Connection, Query
from connectors.mdsplus.distributed import DistributedConnection
from connectors.signals import Link, Signal, TreeModel, Value
from intershot.simulator.mdsplus.server import LocalMdsplus
from intershot.simulator.wan.path import Wan
from intershot.simulator.wan.profiles import symmetric

TREE, SHOT = "BENCH", 1
ROUNDS = 5
_VALUES = 2_000_000
_LEVELS = 9


@contextmanager
def far_server(rtt_ms: float, nodes: list[str]) -> Iterator[tuple[LocalMdsplus, Path]]:
    """A server across a 1 Gb/s path, with an empty pulse, and its folder of trees."""
    with TemporaryDirectory() as home, Wan(symmetric(rtt_ms)) as wan:
        with wan.far.entered():
            server = LocalMdsplus(Path(home), 8000, 4000, host=wan.far.address)
        with server, wan.near.entered():
            with Connection(server.address) as connection:
                trees.create_model(connection, TREE, TreeModel(dict.fromkeys(nodes, "any")))
                trees.create_pulse(connection, TREE, SHOT)
            yield server, Path(home) / "trees"


def batch_against_single() -> dict[str, Any]:
    random, times = np.random.default_rng(0), (Signal(np.arange(1000, dtype=np.float32), "ms"),)
    signals = {f"\\TOP:IN{n}": Signal(random.random(1000, np.float32), "T", times) for n in range(200)}
    results = {f"\\TOP:OUT{n}": Signal(random.random(200, np.float32), "m") for n in range(150)}
    queries = {path: Query(path, 1, "base") for path in signals}

    def batched() -> list[Any]:
        read = ours.read(TREE, SHOT, queries)
        ours.write(TREE, SHOT, results)
        return [isinstance(signal, Signal) and signal.data for signal in read.values()]

    def single() -> list[Any]:
        peer.openTree(TREE, SHOT)
        read = [peer.get(path).data() for path in signals]
        for path, result in results.items():
            peer.put(path, "$", result.data)
        peer.closeTree(TREE, SHOT)
        return read

    def timed(way: Callable[[], list[Any]]) -> float:
        began = time.perf_counter()
        read = way()
        seconds = time.perf_counter() - began
        np.testing.assert_array_equal(read, [signal.data for signal in signals.values()])
        return seconds

    with (
        far_server(10, [*signals, *results]) as (server, _),
        Connection(server.address) as ours,
        mdsthin.Connection(server.address) as peer,
    ):
        ours.write(TREE, SHOT, signals)
        rounds = [(timed(batched), timed(single)) for _ in range(ROUNDS)]
    batch_s, single_s = map(median, zip(*rounds, strict=True))
    return {"server": server.kind, "batch_s": batch_s, "single_s": single_s}


def thin_against_distributed(rtt_ms: float, only: tuple[str, ...] = ()) -> dict[str, dict[str, float]]:
    """MB/s for each client, by test. As in the paper, a node holds two million floats."""
    noise = np.random.default_rng(0).normal(0, 3, _VALUES)
    # A digitiser's counts, which MDSplus can compress.
    data = np.round(2048 + 500 * np.sin(np.arange(_VALUES) / 5000) + noise).astype(np.float32)
    links: dict[str, Value] = {f":REF{n + 1}": Link(f":REF{n}") for n in range(_LEVELS)}

    def read(path: str) -> throughput.Piece:
        return throughput.from_tree(TREE, SHOT, f"\\TOP:{path}")

    def write(connection: Connection) -> int:
        connection.write(TREE, SHOT, {":OUT": Signal(data)})
        return data.nbytes

    tests = {
        "1 client": (read("REF0"), 1),
        "6 clients": (read("REF0"), 6),
        "math": (read("MATH"), 6),
        "indirection": (read(f"REF{_LEVELS}"), 6),
        "uncompressed": (read("PLAIN"), 1),
        "write": (write, 1),
    }
    with (
        far_server(rtt_ms, [":REF0", ":MATH", ":PLAIN", ":OUT", *links]) as (server, folder),
        ExitStack() as stack,
    ):
        clients = {
            "thin": [stack.enter_context(Connection(server.address)) for _ in range(6)],
            "distributed": [
                stack.enter_context(DistributedConnection(server.address, str(folder))) for _ in range(6)
            ],
        }
        clients["thin"][0].write(TREE, SHOT, {":PLAIN": Signal(data), **links})
        _put_compressed(clients["thin"][0], data)
        return {
            name: {
                kind: throughput.measure(each[:count], piece, ROUNDS).mbps / 8
                for kind, each in clients.items()
            }
            for name, (piece, count) in tests.items()
            if name in (only or tests)
        }


def _put_compressed(connection: Connection, data: np.ndarray[Any, Any]) -> None:
    calls = [
        Call("TreePut($,$,$)", "\\TOP:REF0", "$", data),
        Call("TreePut($,$)", "\\TOP:MATH", "(_data=data(\\TOP:REF0), sin(_data)+cos(_data)+tan(_data))"),
        Call('getnci($,"RLENGTH")', "\\TOP:REF0"),
    ]
    *puts, stored = connection.in_pulse(TREE, SHOT, calls, write=True)
    for put in puts:
        put.outcome.require("store the test's data")
    if stored.number > 0.75 * data.nbytes:
        raise SystemExit("The server did not compress the data.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    found = batch_against_single()
    report = {"ratios": {"batch_vs_single": found["single_s"] / found["batch_s"]}, **found}
    if found["server"] == "mdsip" and find_spec("MDSplus"):
        report["megabytes_per_s"] = {
            "LAN": thin_against_distributed(0.2),
            "WAN, 60 ms": thin_against_distributed(60, only=("1 client", "uncompressed", "write")),
        }
    print(json.dumps(report | {"load": os.getloadavg()[0]}, indent=None if arguments.json else 2))


if __name__ == "__main__":
    main()
