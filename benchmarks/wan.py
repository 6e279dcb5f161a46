"""What the benchmarks on the WAN emulator share."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from connectors.ssh.login import Login
from intershot.local.sshd import LocalSshd
from intershot.simulator.wan.path import Wan
from intershot.simulator.wan.profiles import Profile

_SSHD_SETTINGS = "IPQoS none\nSubsystem sftp internal-sftp"


@contextmanager
def far_site(profile: Profile) -> Iterator[tuple[Wan, Login, Path]]:
    """The path, a login at its far end, and a scratch folder. Meanwhile we are at the near end."""
    with TemporaryDirectory() as folder, Wan(profile) as wan:
        with wan.far.entered():
            sshd = LocalSshd(Path(folder), 2222, address=wan.far.address, settings=_SSHD_SETTINGS)
        with sshd, wan.near.entered():
            yield wan, Login(**sshd.login), Path(folder)


def random_files(folder: Path, count: int, size: int) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for number in range(count):
        (folder / f"file{number}").write_bytes(os.urandom(size))
    return folder
