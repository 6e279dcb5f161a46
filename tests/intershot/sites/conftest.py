import socket

import pytest

from intershot.simulator.globus import GlobusDouble
from intershot.simulator.sfapi import SfapiDouble
from tests.intershot.sites.rigs import CopyTransfer, Rig


@pytest.fixture
def ssh_transfer(site_sshd):
    return {"ssh": site_sshd.login}


@pytest.fixture
def copy_transfer(site_sshd):
    return {"ssh": site_sshd.login, "transfer": CopyTransfer()}


@pytest.fixture
def direct_launcher(site_sshd):
    return {"ssh": site_sshd.login}


@pytest.fixture
def slurm_launcher(site_sshd, site_slurm):
    return {"ssh": site_sshd.login, "launcher": site_slurm.launcher | {"poll_s": 1}}


@pytest.fixture
def pilot_launcher(slurm_launcher):
    return slurm_launcher | {"launcher": slurm_launcher["launcher"] | {"pilots": True}, "pilot": "pilot"}


@pytest.fixture
def service_launcher(site_sshd):
    """A service that runs the piece's script in its second poll, so among the job's own processes."""
    commands = {
        "submit": "echo waiting > state",
        "poll": "mkdir seen 2> /dev/null && cat state || { sh script > log 2>&1 && echo good || echo bad; }",
        "fetch": "cat log",
        "explain": "cat log",
        "cancel": "true",
    }
    patterns = {"queued": "never", "running": "waiting", "finished": "good", "failed": "bad"}
    return {"ssh": site_sshd.login, "launcher": {"kind": "service", "poll_s": 1, **commands, **patterns}}


@pytest.fixture
def loopback_only(monkeypatch):
    """The SDKs know the real services' addresses, so one that a test fails to override must lead nowhere."""
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"a test looked up {host}")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def globus(tmp_path, loopback_only):
    with GlobusDouble(tmp_path / "globus", remote_root=tmp_path) as double:
        yield double


@pytest.fixture
def globus_transfer(globus):
    return {"transfer": globus.transfer}


@pytest.fixture
def nersc(tmp_path, site_slurm, loopback_only):
    with SfapiDouble(tmp_path / "nersc", site_slurm.environment) as double:
        yield double


@pytest.fixture
def sfapi_launcher(nersc):
    return {"launcher": nersc.launcher | {"poll_s": 1}}


@pytest.fixture
def rig_of(request, tmp_path):
    """Makes a rig of the named fixtures' tables, and cleans up after it."""

    def make(*names, **changes):
        table = {key: value for name in names for key, value in request.getfixturevalue(name).items()}
        rig = Rig(tmp_path, table | changes)
        request.node.addfinalizer(rig.__exit__)  # Before the doubles that it uses are stopped.
        return rig

    return make
