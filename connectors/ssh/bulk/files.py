"""The files of a transfer, on either side, and how they are cut into ranges or gathered into parcels."""

import errno
import hashlib
import os
import re
import shlex
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from connectors.errors import NeedsPersonError, PermanentError, TransientError
from connectors.ssh.bulk.pool import Pool

MAX_FILES = 1_000_000
UNFINISHED = ".intershot-"
"""What the name of anything unfinished starts with."""
_PARCEL_FILES = 250
_LISTED = re.compile(r"(\d+) (-?\d+)\.(\d{9})\d* ([0-7]+) \./(.+)")


class FileChangedError(TransientError):
    """Something is still writing to the file."""


@dataclass(frozen=True, slots=True)
class File:
    name: str
    """Its path below the folder that it goes to."""
    size: int
    modified_ns: int
    mode: int

    def __post_init__(self) -> None:
        if "\n" in self.name or {"", ".", ".."} & set(self.name.split("/")):
            raise PermanentError(f"{self.name!r} cannot name a file that is transferred")

    @classmethod
    def at(cls, path: Path, name: str) -> "File":
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise PermanentError(f"{path} is neither a plain file nor a folder")
        return cls(name, status.st_size, status.st_mtime_ns, status.st_mode & 0o777)

    @property
    def modified(self) -> str:
        return "{}.{:09}".format(*divmod(self.modified_ns, 10**9))

    @property
    def part_prefix(self) -> str:
        return UNFINISHED + hashlib.sha256(os.fsencode(self.name)).hexdigest()[:24]

    @property
    def part(self) -> str:
        """Where it lies until it is whole. Another version of it has another part."""
        return f"{self.part_prefix}-{self.size}-{self.modified_ns}"

    @property
    def is_unfinished(self) -> bool:
        """Whether it is another transfer's part, or lies in the folder of its parcel."""
        return any(step.startswith(UNFINISHED) for step in self.name.split("/"))

    def is_like(self, other: "File | None") -> bool:
        return other is not None and (self.size, self.modified_ns) == (other.size, other.modified_ns)

    def changed(self) -> FileChangedError:
        return FileChangedError(f"{self.name} changed while it was being transferred")


@contextmanager
def on_local_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise NeedsPersonError(f"The local disk is full: {error}", "Free space there.") from error
        raise PermanentError(f"A local file cannot be used: {error}") from error


def local_files(paths: Iterable[Path]) -> dict[str, Path]:
    """Each file by its name, and each folder's files below the folder's name. Links are followed."""
    found: dict[str, Path] = {}
    due = [(os.path.basename(os.path.abspath(path)), path) for path in paths]  # noqa: PTH100, PTH119
    with on_local_disk():
        while due:
            name, path = due.pop()
            if stat.S_ISDIR(path.stat().st_mode):
                inside = (each for each in path.iterdir() if not each.name.startswith(UNFINISHED))
                due += [(f"{name}/{each.name}", each) for each in inside]
            elif found.setdefault(name, path) != path:
                raise PermanentError(f"{found[name]} and {path} would both arrive as {name}")
            _check_count(len(found))
    return dict(sorted(found.items()))


def remote_files(pool: Pool, folder: str, names: Iterable[str], *, parts: bool = False) -> dict[str, File]:
    """The files in `folder` that have those names or lie below them; with `parts`, the unfinished too."""
    listed = nul_separated(f"./{name}" for name in names)
    each = r"""-type f -printf '%s %T@ %m %p\0'"""
    find = f"""for p; do shift; [ ! -e "$p" ] || set -- "$@" "$p"; done; [ $# = 0 ] || find -L "$@" {each}"""
    commands = f"{take(len(listed))} | xargs -0 -r -n 200 sh -c {shlex.quote(find)} sh"
    if parts:
        commands += f" && find . -maxdepth 1 -name '{UNFINISHED}*' {each}"
    # A line break in a name becomes a NUL, which is refused below. A failure must outlive the pipe.
    failing = rf"{{ {commands} || printf 'failed\0'; }} 2>&1 | tr '\0\n' '\n\0'"
    enter = f"{'mkdir -p ' + shlex.quote(folder) + ' && ' if parts else ''}cd {shlex.quote(folder)}"
    found = {}
    for line in pool.ask(f"{enter} && {failing}", listed):
        if "\0" in line or not (match := _LISTED.fullmatch(line)):
            cause = line.replace("\0", " ")[:300]
            raise PermanentError(f"The files in {folder} on {pool.login.host} cannot be listed: {cause}")
        size, seconds, nanoseconds, mode, name = match.groups()
        found[name] = File(name, int(size), int(seconds) * 10**9 + int(nanoseconds), int(mode, 8) & 0o777)
        _check_count(len(found))
    return found


def _check_count(count: int) -> None:
    if count > MAX_FILES:
        raise PermanentError(f"One transfer takes at most {MAX_FILES:,} files")


def nul_separated(names: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def take(count: int) -> str:
    """A command that reads just that many bytes of its input."""
    return f"dd bs=256K iflag=fullblock,count_bytes count={count} status=none"


def read_range(path: str, offset: int, size: int) -> str:
    where = f"iflag=skip_bytes,count_bytes skip={offset} count={size}"
    return f"dd if={shlex.quote(path)} bs=256K {where} status=none"


def read_local(path: Path, offset: int, size: int) -> bytes:
    with on_local_disk(), path.open("rb") as file:
        file.seek(offset)
        return file.read(size)


def quoted(files: Sequence[File]) -> str:
    return shlex.join(f"./{file.name}" for file in files)


def parent(file: File) -> str:
    return f"./{PurePosixPath(file.name).parent}"


def parcels(files: Iterable[File], unit_bytes: int) -> Iterator[list[File]]:
    parcel: list[File] = []
    size = 0
    for file in files:
        parcel.append(file)
        size += file.size
        if size >= unit_bytes or len(parcel) == _PARCEL_FILES:
            yield parcel
            parcel, size = [], 0
    if parcel:
        yield parcel
