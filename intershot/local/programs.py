"""Finds a server program on this machine, or else gets conda-forge's build of it."""

import asyncio
import logging
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from connectors.errors import NeedsPersonError

log = logging.getLogger(__name__)


def installed(program: str, also_in: Iterable[Path] = ()) -> Path | None:
    """Look on PATH, then in `also_in` and the folders where systems keep their daemons."""
    folders = [*os.get_exec_path(), *map(str, also_in), "/usr/sbin", "/usr/local/sbin"]
    found = shutil.which(program, path=os.pathsep.join(folders))
    return Path(found) if found else None


def cache_folder() -> Path:
    """Where fetched programs are kept, so that every facility home shares them."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "intershot"


def from_conda_forge(program: str, requirement: str, folder: Path) -> Path:
    """Install `requirement` under `folder`, once, and give the path of its `program`."""
    prefix = folder / program
    complete = prefix / ".complete"
    if not complete.exists():
        log.info("%s is not installed; getting %s from conda-forge", program, requirement)
        try:
            asyncio.run(_install(requirement, prefix, folder / "cache"))
        except Exception as error:  # py-rattler's errors share no base class.
            raise NeedsPersonError(
                f"{program} is not installed, and conda-forge's could not be had: {error}",
                f"Install {requirement} with your system's package manager.",
            ) from error
        complete.touch()
    return prefix / "bin" / program


async def _install(requirement: str, prefix: Path, cache: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [requirement],
        gateway=rattler.Gateway(cache_dir=cache),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache, show_progress=False)
