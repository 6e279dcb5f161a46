"""The best script that an expert would write with stock parts. It is running and connected before the shot.

It reads the shared time base once, has its result pulse made beforehand with compression off, is told of the
event at no cost, and checks nothing: no screening of channels, no record of the run, no reading back.
"""

import subprocess
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import mdsthin
import numpy as np

from benchmarks.overhead.steps import TREE, Arrays, Order, read_outputs, write_inputs

_SIGNALS_A_BATCH = 8
_NODES_A_BATCH = 20
_POLL_S = 1
# At a higher level zstd would see that the engine double repeats its eight slices.
_RSYNC = ("rsync", "-r", "--whole-file", "--compress", "--compress-choice=zstd", "--compress-level=1")

warnings.filterwarnings("ignore", "putMany is likely broken")  # Of servers before 7.145.7.


class Expert:
    def __init__(self, order: Order, home: Path) -> None:
        self._order, self._home = order, home
        login = order.login
        self._host = f"{login['user']}@{login['host']}"
        self._ssh = [
            *("ssh", "-F/dev/null", f"-p{login['port']}", f"-i{login['key']}", f"-S{home}/master"),
            *(f"-oUserKnownHostsFile={login['known_hosts']}", "-oBatchMode=yes", "-caes128-gcm@openssh.com"),
        ]
        self.stages: dict[str, float] = {}

    def __enter__(self) -> Self:
        self._home.mkdir()
        self._master = subprocess.Popen([*self._ssh, "-MN", self._host], stdin=subprocess.DEVNULL)
        while self._master.poll() is None and not (self._home / "master").exists():
            time.sleep(0.05)
        self._remotely(f"mkdir -p {self._order.folder}")
        self._mdsplus = mdsthin.Connection(self._order.mdsplus)
        return self

    def __exit__(self, *_: object) -> None:
        self._mdsplus.disconnect()
        self._master.terminate()
        self._master.wait()

    def run(self, shot: int, pulse: int, first_poll_s: float | None) -> None:
        """With no time for a first poll, it blocks in srun instead."""
        order, local, remote = self._order, self._home / str(pulse), f"{self._order.folder}/{pulse}"
        slurm = f"export SLURM_CONF={order.slurm_conf}; cd {remote};"
        with self._stage("fetch"):
            time_ms, signals = self._fetch(shot)
        with self._stage("prepare"):
            write_inputs(order, shot, time_ms, signals, local)
        with self._stage("ship"):
            self._rsync(f"{local}/", f"{self._host}:{remote}")
        with self._stage("job"):
            if first_poll_s is None:
                self._remotely(f"{slurm} srun sh job.sh > log")
            else:
                job_id = self._remotely(f"{slurm} sbatch --parsable job.sh")
                poll_at = time.monotonic() + first_poll_s
                while time.sleep(max(0, poll_at - time.monotonic())) or self._is_queued(slurm, job_id):
                    poll_at += _POLL_S
        with self._stage("collect"):
            self._rsync("--include=[agm][0-9]*", "--exclude=*", f"{self._host}:{remote}/", str(local))
        with self._stage("parse"):
            arrays = read_outputs(order, local)
        with self._stage("write_back"):
            self._write(pulse, arrays)

    def _fetch(self, shot: int) -> tuple[np.ndarray, Arrays]:
        nodes, signals = [node for nodes in self._order.signals.values() for node in nodes], {}
        self._mdsplus.openTree(self._order.tree, shot)
        for start in range(0, len(nodes), _SIGNALS_A_BATCH):
            batch, many = nodes[start : start + _SIGNALS_A_BATCH], self._mdsplus.getMany()
            for node in batch:
                many.append(node, f"data({node})")
            many.execute()
            signals |= {node: many.get(node).data() for node in batch}
        return self._mdsplus.get(f"dim_of({nodes[0]})").data(), signals

    def _is_queued(self, slurm: str, job_id: str) -> bool:
        return bool(self._remotely(f"{slurm} squeue --noheader --states=PENDING,RUNNING --jobs={job_id}"))

    def _write(self, pulse: int, arrays: Arrays) -> None:
        nodes, times_ms = list(arrays), np.array(self._order.times_ms, np.float32)
        self._mdsplus.openTree(TREE, pulse)
        for start in range(0, len(nodes), _NODES_A_BATCH):
            many = self._mdsplus.putMany()
            for node in nodes[start : start + _NODES_A_BATCH]:
                many.append(f"\\TOP{node}", "Build_Signal($,*,$)", arrays[node], times_ms)
            if failed := [str(status) for status in many.execute().values() if status != "Success"]:
                raise RuntimeError(failed[0])
        self._mdsplus.closeAllTrees()

    def _remotely(self, command: str) -> str:
        return subprocess.check_output([*self._ssh, "-n", self._host, command], text=True).strip()

    def _rsync(self, *arguments: str) -> None:
        subprocess.run([*_RSYNC, "-e", " ".join(self._ssh), *arguments], check=True)

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        began = time.monotonic()
        yield
        self.stages[name] = time.monotonic() - began
