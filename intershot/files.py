"""Files that must be whole or absent, even after a power cut, and that only our own account may read."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from connectors.config import known_secret
from connectors.errors import PermanentError


@contextmanager
def created_once(path: Path) -> Iterator[IO[bytes]]:
    """Write `path` in one step. If it exists by then, the earlier writer's content stands."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=".") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
        with suppress(FileExistsError):
            path.hardlink_to(file.name)
    _keep_names_in(path.parent)


def _keep_names_in(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def keep_as(path: Path, content: bytes) -> None:
    """Make `path` hold `content`, replacing it in one step if it holds anything else."""
    if not path.exists() or path.read_bytes() != content:
        unfinished = path.with_name(f".{secrets.token_hex(8)}")
        with created_once(unfinished) as file:
            file.write(content)
        unfinished.replace(path)


def generated_secret(home: Path, name: str) -> str:
    """A random secret, made at its first use and kept in the facility's home."""
    path = home / "secrets" / name
    if not path.exists():
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with created_once(path) as file:
            file.write(secrets.token_hex(32).encode())
    return known_secret(path.read_text().strip())


@contextmanager
def sole_use(lock_file: Path) -> Iterator[None]:
    """Refuse to go on if another process is using the folder of `lock_file`."""
    with lock_file.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PermanentError(f"Intershot is already running in {lock_file.parent}.") from None
        yield
