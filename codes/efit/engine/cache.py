"""Tables kept between runs in the user's cache folder. A run gives the same result without it, only later."""

import contextlib
import hashlib
import os
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from codes.efit.engine.grid import Array

MOST_FILES = 32


def cached(key: bytes, compute: Callable[[], dict[str, Array]]) -> dict[str, Array]:
    """`key` must hold everything that the tables depend on."""
    home = os.environ.get("XDG_CACHE_HOME", "")
    # The XDG specification has a relative path ignored.
    root = Path(home if home.startswith("/") else os.path.expanduser("~/.cache"))  # noqa: PTH111
    if not root.is_absolute():
        return compute()
    path = root / "intershot" / "green" / f"{hashlib.sha256(key).hexdigest()}.npz"
    # The archive's checksums catch damage, which comes out as any of these.
    unreadable = (OSError, EOFError, ValueError, NotImplementedError, RuntimeError, zipfile.BadZipFile)
    with contextlib.suppress(*unreadable), path.open("rb") as file, np.load(file) as archive:
        return dict(archive)
    tables = compute()
    with contextlib.suppress(OSError):
        _store(path, tables)
    return tables


def _store(path: Path, tables: dict[str, Array]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        with draft.open("xb") as file:
            np.savez(file, **tables)  # type: ignore[arg-type]
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    for old in sorted(path.parent.iterdir(), key=lambda file: file.stat().st_mtime)[:-MOST_FILES]:
        old.unlink()
