"""The WAN emulator for tests, with ping, iperf3 and a real sshd on it."""

import json
import subprocess
from contextlib import contextmanager

from connectors.errors import NeedsPersonError, PermanentError
from intershot.local.process import Service
from intershot.local.sshd import LocalSshd
from intershot.simulator.wan.namespace import Namespace
from intershot.simulator.wan.path import Wan
from tests.needs import lacking, program


def emulated(profile):
    program("tc")
    try:
        Namespace().close()
    except (NeedsPersonError, PermanentError):
        lacking("network namespaces, and so root on Linux")
    return Wan(profile)


@contextmanager
def far_sshd(wan, home, settings=""):
    """An sshd at the far end. Meanwhile the caller is at the near end."""
    with wan.far.entered():
        sshd = LocalSshd(home, 2222, address=wan.far.address, settings=settings)
    with sshd, wan.near.entered():
        yield sshd


def ping(wan, *options, to=None):
    with wan.near.entered():
        command = [program("ping"), "-n", *map(str, options), to or wan.far.address]
        return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout


def iperf(wan, folder, *options, to=None):
    """The `end` of iperf3's report, from the near end."""
    log, address = folder / "iperf.log", to or wan.far.address
    log.unlink(missing_ok=True)
    with wan.far.entered():
        server = Service("iperf3", [program("iperf3"), "-s", "-1", "-B", address, "--forceflush"], log)
    with server, wan.near.entered():
        server.wait_until(lambda: "listening" in log.read_text())
        command = [program("iperf3"), "-J", "-c", address, *map(str, options)]
        return json.loads(subprocess.run(command, capture_output=True, timeout=40).stdout)["end"]
