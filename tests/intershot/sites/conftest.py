import pytest

from intershot.local.process import free_port
from intershot.local.slurm import LocalSlurm
from intershot.local.sshd import LocalSshd
from tests.intershot.sites.rigs import CopyTransfer, Rig
from tests.needs import lacking


@pytest.fixture(scope="session")
def site_sshd(tmp_path_factory):
    with LocalSshd(tmp_path_factory.mktemp("sshd"), free_port()) as sshd:
        yield sshd


@pytest.fixture(scope="session")
def site_slurm(tmp_path_factory):
    if not LocalSlurm.available():
        lacking("Slurm")
    with LocalSlurm(tmp_path_factory.mktemp("slurm"), nodes=2) as slurm:
        yield slurm


@pytest.fixture
def ssh_transfer(site_sshd):
    return {"ssh": site_sshd.login}


@pytest.fixture
def copy_transfer():
    return {"transfer": CopyTransfer()}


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
def rig_of(request, tmp_path):
    """Makes a rig of the named fixtures' tables, and cleans up after it."""

    def make(*names, **changes):
        table = {key: value for name in names for key, value in request.getfixturevalue(name).items()}
        rig = Rig(tmp_path, table | changes)
        request.addfinalizer(rig.__exit__)
        return rig

    return make
