"""Child processes that log to a file and never outlive us."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from connectors.errors import PermanentError

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_prctl: Callable[[int, int], int] = ctypes.CDLL(None).prctl if sys.platform == "linux" else lambda *_: 0


class Service:
    """One server process. Start it from a thread that outlives it: Linux stops it when that thread ends."""

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        log: Path,
        environment: Mapping[str, str] | None = None,
        stop_signal: signal.Signals = signal.SIGTERM,
        grace_s: float = 10,
    ) -> None:
        self.name = name
        self.log = log
        self._command = command
        self._environment = environment
        self.stop_signal = stop_signal
        self.grace_s = grace_s
        self.start()

    def start(self) -> None:
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.log.parent,
                env=self._environment,
                start_new_session=True,  # Ctrl-C reaches only us, and we stop services in order.
                preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, self.stop_signal),
            )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def family(self) -> list[psutil.Process]:
        head = psutil.Process(self.process.pid)
        return [head, *head.children(recursive=True)]

    def wait_until(self, ready: Callable[[], bool], timeout_s: float = 300, every_s: float = 0.05) -> None:
        deadline = time.monotonic() + timeout_s
        while not ready():
            if not self.alive or time.monotonic() > deadline:
                tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-15:])
                raise PermanentError(f"{self.name} did not start. The end of {self.log}:\n{tail}")
            time.sleep(every_s)

    def said(self) -> str:
        """What it has logged since it last started."""
        return self.log.read_bytes()[self._log_start :].decode(errors="replace")

    def rotate_log(self, limit_bytes: int) -> None:
        """Past the limit, the log's lines replace those in `NAME.log.1`. The process keeps its open file."""
        if self.log.stat().st_size > limit_bytes:
            try:
                shutil.copyfile(self.log, f"{self.log}.1")
            finally:
                os.truncate(self.log, 0)

    def stop(self) -> None:
        stop_together([self])

    def restart(self) -> None:
        """Start it again after it has died, first ending what it left in its process group."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def stop_together(services: Sequence[Service]) -> None:
    """Ask each to stop, and after its grace kill it and whatever it had started."""
    running = [service for service in services if service.alive]
    everything = [process for service in running for process in service.family()]
    asked_at = time.monotonic()
    for service in running:
        service.process.send_signal(service.stop_signal)
    for service in running:
        with suppress(subprocess.TimeoutExpired):
            service.process.wait(max(asked_at + service.grace_s - time.monotonic(), 0))
        service.process.kill()
        service.process.wait()
    kill_at_once(everything)


def die_with_parent() -> None:
    """For `preexec_fn`: the child is killed when its parent ends, however that ends."""
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def adopt_orphans() -> None:
    """Make detached descendants, such as a local site's jobs, stay ours for `kill_descendants`."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def bury_orphans() -> None:
    """Those that we adopted stay zombies until we ask how they ended."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def kill_descendants() -> None:
    while descendants := psutil.Process().children(recursive=True):
        kill_at_once(descendants)
        psutil.wait_procs(descendants, timeout=1)


def kill_at_once(processes: Collection[psutil.Process]) -> None:
    """All are frozen first, so that none sees another die."""
    for action in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                action(process)


def lives(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
