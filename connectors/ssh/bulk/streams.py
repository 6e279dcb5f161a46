"""Sends files to a host and fetches files from it: verified, resumed after a break, in constant memory."""

import shlex
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from connectors.errors import PermanentError
from connectors.route import BEST_EFFORT, Route
from connectors.ssh.bulk import fetching, sending
from connectors.ssh.bulk.errands import Agenda, Errand
from connectors.ssh.bulk.files import File, nul_separated, on_local_disk, remote_files, take
from connectors.ssh.bulk.haul import Haul, Progress
from connectors.ssh.bulk.pacing import Pacer
from connectors.ssh.bulk.pool import Pool
from connectors.ssh.login import Login

Tell = Callable[[Progress], None]
_NOT_WORTH_RESUMING_BYTES = 16 << 20


@dataclass(frozen=True)
class Moved:
    files: int
    total_bytes: int
    skipped_bytes: int
    """Of files that were there already."""
    seconds: float
    streams: int
    """The most that were used at once."""

    @property
    def rate_mbps(self) -> float:
        return (self.total_bytes - self.skipped_bytes) * 8 / 1e6 / self.seconds


class Streams:
    """Logs in when first needed, and keeps its connections until it is closed. One transfer at a time.

    A file has its name only once it is whole. One that is there with its size and time is left alone.
    The target rate is the route's, or the size over `deadline_s`, whichever is lower.
    """

    def __init__(self, login: Login, route: Route = BEST_EFFORT) -> None:
        # BBR takes the trickle of acknowledgements for the path's rate, so no stream is used both ways.
        self._out, self._back = Pool(login, route), Pool(login, route)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """It also ends a transfer that another thread has under way. A later one logs in again."""
        pools = (self._out, self._back)
        self._out, self._back = (Pool(pool.login, pool.route) for pool in pools)
        for pool in pools:
            pool.close()

    def send(
        self,
        paths: Mapping[str, Path],
        folder: str,
        deadline_s: float | None = None,
        tell: Tell | None = None,
    ) -> Moved:
        """`paths` has each local file by the name that it is to have in `folder`, which is made."""
        began, pool = time.monotonic(), self._out
        with on_local_disk():
            files = [File.at(path, name) for name, path in paths.items()]
        there: dict[str, File] = {}
        _check_folder(folder)
        if not pool.idle or _size(files) > _NOT_WORTH_RESUMING_BYTES:
            there = remote_files(pool, folder, {name.partition("/")[0] for name in paths}, parts=True)
        due = [file for file in files if not file.is_like(there.get(file.name))]
        rate = _target(pool, due, deadline_s)
        unit_bytes = _unit_bytes(due, rate)
        if parts := nul_separated(file.part for file in due if file.size > unit_bytes):
            make = f"(umask 77 && {take(len(parts))} | xargs -0 touch)"
            pool.ask(f"mkdir -p {shlex.quote(folder)} && cd {shlex.quote(folder)} && {make}", parts)
        errands = sending.errands(due, paths, folder, there, unit_bytes)
        return _haul(pool, files, due, errands, rate, began, tell)

    def fetch(
        self,
        folder: str,
        names: Sequence[str],
        into: Path,
        deadline_s: float | None = None,
        tell: Tell | None = None,
    ) -> Moved:
        """Get the files and folders that have those names in `folder`."""
        began, pool = time.monotonic(), self._back
        _check_folder(folder)
        listed = remote_files(pool, folder, names).values()
        files = sorted((file for file in listed if not file.is_unfinished), key=lambda file: file.name)
        _check_are_those_asked_for(files, names, f"{folder} on {pool.login.host}")
        with on_local_disk():
            into.mkdir(parents=True, exist_ok=True)
            due = [file for file in files if not _is_here(file, into / file.name)]
        rate = _target(pool, due, deadline_s)
        errands = fetching.errands(due, folder, into, _unit_bytes(due, rate))
        return _haul(pool, files, due, errands, rate, began, tell)


def _target(pool: Pool, due: Sequence[File], deadline_s: float | None) -> float | None:
    """In bytes a second."""
    rate_mbps = pool.route.rate_mbps
    rates = (rate_mbps and rate_mbps * 1e6 / 8, deadline_s and max(_size(due) / deadline_s, 125_000))
    return min(filter(None, rates), default=None)


def _haul(
    pool: Pool,
    files: Sequence[File],
    due: Sequence[File],
    errands: Iterable[Errand],
    rate: float | None,
    began: float,
    tell: Tell | None,
) -> Moved:
    total_bytes, due_bytes, most = _size(files), _size(due), 0

    def told(progress: Progress) -> None:
        nonlocal most
        most = max(most, progress.streams)
        if tell:
            tell(progress)

    # Renaming the last file takes a round trip, and a loss among the last packets another.
    pacer = Pacer(rate, began + due_bytes / rate - 2 * pool.rtt_s) if rate else None
    Haul(pool, Agenda(errands, due_bytes), pacer).run(told)
    return Moved(len(files), total_bytes, total_bytes - due_bytes, time.monotonic() - began, most)


def _size(files: Sequence[File]) -> int:
    return sum(file.size for file in files)


def _unit_bytes(files: Sequence[File], rate: float | None) -> int:
    """Small enough to share out evenly and to pace, and large enough that its few processes cost little."""
    unit_bytes = min(max(_size(files) // 100, 1 << 20), 4 << 20)
    return min(unit_bytes, max(round(rate / 20), 1 << 16)) if rate else unit_bytes


def _is_here(file: File, path: Path) -> bool:
    return path.is_file() and file.is_like(File.at(path, file.name))


def _check_folder(folder: str) -> None:
    if not folder.startswith("/") or "\n" in folder:
        raise PermanentError(f"Give the site's folder as an absolute path, not {folder!r}")


def _check_are_those_asked_for(files: Sequence[File], names: Sequence[str], place: str) -> None:
    asked, answered = set(names), set()
    for file in files:
        steps = file.name.split("/")
        if not (above := asked.intersection("/".join(steps[: end + 1]) for end in range(len(steps)))):
            raise PermanentError(f"{place} listed {file.name!r}, which was not asked for")
        answered |= above
    if lacking := asked - answered:
        raise PermanentError(f"There is no file {min(lacking)} in {place}")
