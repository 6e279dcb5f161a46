"""The running demo, driven from outside as its users drive it. The whole suite shares one."""

import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import mdsthin
import pytest

from connectors.mdsplus.connection import Connection
from intershot.facility.load import load_facility
from intershot.simulator.control import ControlSystem
from intershot.simulator.tokamak.machine import Tokamak

INTERSHOT = [sys.executable, "-m", "intershot"]


def eventually(look, timeout_s=120):
    """What `look` gives once that is true."""
    deadline = time.monotonic() + timeout_s
    while not (found := look()):
        assert time.monotonic() < deadline, f"still nothing after {timeout_s} s"
        time.sleep(0.1)
    return found


class RunningDemo:
    def __init__(self, home, *options):
        self.home = home
        self.lines = []
        command = [*INTERSHOT, "demo", "--home", home, "--port", "0", "--json", *map(str, options)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        with self.process.stdout as stdout:
            for line in stdout:
                self.lines.append(json.loads(line))

    def wait_until_ready(self):
        eventually(lambda: self.lines or not self._reader.is_alive(), 280)
        assert self.lines, "the demo ended before it was ready"
        self.ready = self.lines[0]
        self.facility = load_facility(Path(self.ready["facility"]))
        self.tokamak = Tokamak()
        self._shots = self.tokamak.shot_numbers()

    def stop(self):
        self.process.terminate()
        self.process.wait(60)
        self._reader.join()

    def next_shot(self):
        return next(self._shots)

    @contextmanager
    def control(self):
        """The machine's control system, to take a shot through its phases by hand."""
        with Connection(self.ready["mdsplus"]) as mdsplus:
            yield ControlSystem(self.facility, mdsplus)

    def fire(self, flaw=None):
        """Fire the next shot, all phases at once, and give its number."""
        shot = self.next_shot()
        with self.control() as control:
            control.fire(shot, Tokamak(flaws={shot: flaw} if flaw else None).data(shot))
        return shot

    def ended(self, shot, analysis="efit01", number=1):
        """Wait for that run's line."""
        wanted = (shot, analysis, number)
        return eventually(
            lambda: [run for run in self.lines[1:] if (run["shot"], run["analysis"], run["number"]) == wanted]
        )[-1]

    def intershot(self, *arguments, status=0):
        """What a command prints with --json."""
        command = [*INTERSHOT, *map(str, arguments), "--facility", self.ready["facility"], "--json"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout) if done.stdout else done.stderr

    @contextmanager
    def tree(self, name, pulse):
        """Plain mdsthin, with that pulse open."""
        with mdsthin.Connection(self.ready["mdsplus"]) as connection:
            connection.openTree(name, pulse)
            yield connection


@contextmanager
def running_demo(home, *options):
    running = RunningDemo(home, *options)
    try:
        running.wait_until_ready()
        yield running
    finally:
        running.stop()


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """It fires no shots of its own. Leave it as you found it: nothing paused, and the first settings."""
    with running_demo(tmp_path_factory.mktemp("demo"), "--shots", 0) as running:
        yield running
