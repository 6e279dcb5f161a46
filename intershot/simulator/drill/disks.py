"""Folders on file systems of their own, so that they can really be full. It takes root, on Linux."""

import ctypes
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_CLONE_NEWNS = 0x20000


def take_private_mounts() -> bool:
    """From here on our mounts are seen by our children alone, and end with us. Gives whether it worked."""
    if sys.platform != "linux" or ctypes.CDLL(None).unshare(_CLONE_NEWNS):
        return False
    return subprocess.run(["mount", "--make-rslave", "/"], capture_output=True).returncode == 0


@contextmanager
def own_disk(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["mount", "-n", "-t", "tmpfs", "-o", "size=50%,mode=700", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "-n", "--lazy", folder], check=True)


@contextmanager
def full(folder: Path, spare_bytes: int) -> Iterator[None]:
    """Shrink an `own_disk` to what it holds, and a little more."""
    _resize(folder, str(shutil.disk_usage(folder).used + spare_bytes + os.statvfs(folder).f_bsize))
    try:
        yield
    finally:
        _resize(folder, "50%")


def _resize(folder: Path, size: str) -> None:
    subprocess.run(["mount", "-n", "-o", f"remount,size={size}", folder], check=True)
