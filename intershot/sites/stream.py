"""What comes back from a job: the script that prints it on the site, and its reader here.

The stream is notes of 512 bytes that start with `#`. The note `files` is followed by a gzipped tar archive.
Nothing in it is written to disk, and only files that the job's pieces name are accepted.
"""

import math
import shlex
import tarfile
import time
import zlib
from collections.abc import Collection, Iterator, Sequence
from importlib.resources import files
from io import BufferedIOBase
from typing import IO, cast

from codes.protocol import Piece
from connectors.errors import PermanentError, TransientError
from intershot.sites.inflating import Archive, Incoming
from intershot.sites.job import Delivered, Job, JobCancelledError, JobLostError, PieceEnded
from intershot.sites.place import RunFolder

MAX_LOG_BYTES = 8 << 20


def output_path(piece: Piece, filename: str) -> str:
    return f"pieces/{piece.name}/{filename}"


def follower(folder: RunFolder, job: Job, wanted: dict[int, Sequence[Sequence[str]]], *, once: bool) -> str:
    """The script that prints the stream for the `wanted` groups of filenames, by the index of their piece."""
    lines = [
        f"folder={folder.quoted} once={'yes' if once else ''}",
        f"is_cancelled() {{ {folder.is_cancelled}; }}",
    ]
    for index, groups in wanted.items():
        piece = job.pieces[index]
        lines.append(
            f"count_{index}={len(groups)} next_{index}=0 home_{index}={shlex.quote(output_path(piece, ''))}"
        )
        for number, group in enumerate(groups):
            paths = shlex.join(output_path(piece, filename) for filename in group)
            lines.append(f"group_{index}_{number}={shlex.quote(paths)}")
    return "\n".join([*lines, files(__package__).joinpath("follow.sh").read_text()])


class LargeOutputError(Exception):
    """The next file is better fetched by itself. Drop the stream, and use `take_large`."""

    def __init__(self, path: str, size: int) -> None:
        super().__init__(path, size)
        self.path, self.size = path, size


class Reader:
    """Turns streams into news, and remembers enough to go on from a new stream when one breaks."""

    def __init__(self, job: Job, have: Collection[tuple[str, str]], max_bytes: int) -> None:
        self._job = job
        self._max_bytes = max_bytes
        self._received_bytes = 0
        self._have = set(have)
        self._outputs = {
            output_path(piece, filename): (piece.name, filename)
            for piece in job.pieces
            for group in piece.outputs
            for filename in group
        }
        self._logs = {f"logs/{index}": b"" for index in range(len(job.pieces))}
        self._first_start: float | None = None
        self.large_bytes: float = math.inf
        self.unended = set(range(len(job.pieces)))
        self.started_at: float | None = None
        """When the first piece started, on our monotonic clock."""
        self.stopped: str | None = None
        """Why the job stopped, once it has said so."""

    def wanted(self, *, in_order: bool) -> dict[int, Sequence[Sequence[str]]]:
        wanted: dict[int, Sequence[Sequence[str]]] = {}
        for index in self.unended:
            piece = self._job.pieces[index]
            groups = [
                [name for name in group if (piece.name, name) not in self._have] for group in piece.outputs
            ]
            wanted[index] = [*filter(None, groups)] if in_order else [[name for g in groups for name in g]]
        return wanted

    def read(self, stream: BufferedIOBase) -> Iterator[Delivered | PieceEnded | None]:
        """Give the news, and None for each sign of life, until the pieces or the stream have ended."""
        incoming = Incoming(stream)
        while self.unended and (block := incoming.note()):
            if block.startswith(b"#files "):
                yield from self._files(Archive(incoming))
            else:
                yield self._note(block)

    def _note(self, block: bytes) -> PieceEnded | None:
        try:
            match block.decode(errors="replace").split():
                case ["#started", _, at]:
                    self._first_start = min(_seconds(at), self._first_start or _seconds(at))
                case ["#now", at] if self._first_start is not None:
                    start = time.monotonic() - max(0, _seconds(at) - self._first_start)
                    self.started_at = min(start, self.started_at or start)
                case ["#ended", index, at, exit_status]:
                    return self._ended(int(index), _seconds(at), int(exit_status))
                case ["#stopped", *cause]:
                    self.stopped = " ".join(cause)
                case ["#cancelled"]:
                    raise JobCancelledError(f"The job {self._job.name} was cancelled")
                case ["#missing"]:
                    raise JobLostError(f"The folder of the job {self._job.name} is gone from the site")
                case ["#alive" | "#looked"]:
                    pass
                case _:
                    raise ValueError("no such note")
        except ValueError as error:
            raise TransientError(
                f"The site sent something other than the job's output: {block[:60]!r}"
            ) from error
        return None

    def _ended(self, index: int, at: float, exit_status: int) -> PieceEnded | None:
        if index not in self.unended:
            return None
        self.unended.remove(index)
        log = self._logs.pop(f"logs/{index}").decode(errors="replace")
        return PieceEnded(
            self._job.pieces[index].name, exit_status, log, max(0, at - (self._first_start or at))
        )

    def _files(self, source: Archive) -> Iterator[Delivered]:
        contents: dict[str, bytes] = {}
        try:
            with tarfile.TarFile(fileobj=cast(IO[bytes], source), encoding="utf-8") as archive:
                for member in archive:
                    content = contents[member.name] = self._content(member, source, contents)
                    if member.name in self._logs:
                        self._logs[member.name] = content
                    elif (output := self._outputs.get(member.name)) and output not in self._have:
                        self._have.add(output)
                        yield Delivered(*output, content)
            source.finish()
        except (tarfile.TarError, zlib.error) as error:
            raise TransientError(f"The job's output arrived damaged: {error}") from error

    def _content(self, member: tarfile.TarInfo, source: Archive, earlier: dict[str, bytes]) -> bytes:
        expected = member.name in self._outputs or member.name.removeprefix("logs/").isdigit()
        linked = earlier.get(member.linkname) if member.islnk() else None
        if not expected or member.issparse() or not (member.isreg() or linked is not None):
            raise PermanentError(f"The site sent {member.name!r}, which is not one of the job's output files")
        self._received_bytes += max(0, member.size)
        if self._received_bytes > self._max_bytes or member.size < 0:
            raise PermanentError(
                f"With {member.name} the job's output is over {self._max_bytes // 10**6} MB, "
                "the site's max_output_mb"
            )
        output = self._outputs.get(member.name)
        if member.size >= self.large_bytes and output and output not in self._have:
            raise LargeOutputError(member.name, member.size)
        return linked if linked is not None else source.take(member.size)

    def take_large(self, path: str, content: bytes) -> Delivered:
        self._have.add(self._outputs[path])
        return Delivered(*self._outputs[path], content)


def _seconds(stamp: str) -> float:
    """Read `date +%s.%N`. Where date lacks %N, whole seconds are all there is."""
    whole, _, fraction = stamp.partition(".")
    return float(stamp) if fraction.isdigit() else float(int(whole))
