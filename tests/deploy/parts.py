"""`intershot up` with some parts, as a unit or a container runs it."""

import json
import subprocess

from intershot.local.process import Service, kill_at_once
from tests.demo import INTERSHOT

_SCRIPT = (
    """touch "$1/started"; until [ -e "$1/go" ]; do sleep 0.1; done; echo '{"answer": 42}' > outputs.json"""
)


def gated_analysis(folder):
    """Its job says that it has started, then waits for a file `go`. Other processes lack the doubler."""
    setup = {
        "command": ["sh", "job.sh", str(folder)],
        "files": {"job.sh": _SCRIPT},
        "nodes": {":ANSWER": "answer"},
    }
    return {"analyses": {"first": {"code": "command", "setup": setup}, "second": None}}


class Machine(Service):
    def __init__(self, facility_file, name, *parts):
        command = [*INTERSHOT, "up", *parts, "--name", name, "--facility", facility_file]
        super().__init__(name, command, facility_file.parent / f"{name}.log", grace_s=30)

    def wait_until_ready(self):
        self.wait_until(lambda: "Running for" in self.log.read_text(), timeout_s=500)

    def lose_power(self):
        kill_at_once(self.family())
        self.process.wait()


def intershot(facility_file, *arguments):
    done = subprocess.run(
        [*INTERSHOT, *arguments, "--facility", facility_file, "--json"], capture_output=True, text=True
    )
    return json.loads(done.stdout) if done.stdout else done.stderr
