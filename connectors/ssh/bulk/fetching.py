"""The errands that get files from a site. Each answer is the site's checksums, and then the bytes."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from connectors.ssh.bulk.checksum import cksum
from connectors.ssh.bulk.errands import DamagedError, Errand
from connectors.ssh.bulk.files import File, on_local_disk, parcels, quoted, read_range
from connectors.ssh.bulk.ranges import LargeFile, Range
from connectors.ssh.bulk.stream import Stream


def errands(files: Sequence[File], folder: str, into: Path, unit_bytes: int) -> Iterator[Errand]:
    for file in files:
        if file.size > unit_bytes:
            part = into / file.part
            with on_local_disk():
                part.touch(mode=0o600)
                part_bytes = part.stat().st_size
            yield from _Incoming(file, part, f"{folder}/{file.name}").errands(unit_bytes, part_bytes)
    for parcel in parcels((file for file in files if file.size <= unit_bytes), unit_bytes):
        yield _Parcel(parcel, folder, into)


def _verified(stream: Stream, file: File, size: int, line: str) -> bytes:
    crc, _, rest = line.partition(" ")
    if rest.partition(" ")[0] != str(size):
        raise file.changed()
    data = stream.read(size)
    if cksum(data) != f"{crc} {size}":
        raise DamagedError(f"{file.name} arrived damaged")
    return data


def _install(file: File, part: Path) -> None:
    path = part.parent / file.name
    os.utime(part, ns=(file.modified_ns, file.modified_ns))
    part.chmod(file.mode)
    path.parent.mkdir(parents=True, exist_ok=True)
    part.replace(path)


class _Incoming(LargeFile):
    def range(self, offset: int, size: int) -> Errand:
        return _Range(self, offset, size)

    def finish(self) -> Errand:
        return _Finish(self)


class _Range(Range):
    way = "back"

    def request(self) -> tuple[str, bytes]:
        read = read_range(self._large.remote, self._offset, self.size)
        return f"{read} | cksum && {read}", b""

    def conclude(self, stream: Stream) -> Sequence[Errand]:
        data = _verified(stream, self._large.file, self.size, stream.line())
        with on_local_disk(), self._large.local.open("r+b") as part:
            part.seek(self._offset)
            part.write(data)
        return self._large.arrived(self.size)


class _Finish(Errand):
    def __init__(self, large: _Incoming) -> None:
        self._large = large

    def request(self) -> tuple[str, bytes]:
        return f"stat -L -c '%s %.9Y' {shlex.quote(self._large.remote)}", b""

    def conclude(self, stream: Stream) -> Sequence[Errand]:
        file, part = self._large.file, self._large.local
        if stream.line() != f"{file.size} {file.modified}":
            raise file.changed()
        with on_local_disk():
            _install(file, part)
            for stale in part.parent.glob(f"{file.part_prefix}-*"):
                stale.unlink()
        return []


class _Parcel(Errand):
    way = "back"

    def __init__(self, files: Sequence[File], folder: str, into: Path) -> None:
        self._files, self._folder, self._into = files, folder, into
        self.size = sum(file.size for file in files)

    def request(self) -> tuple[str, bytes]:
        names = quoted(self._files)
        return f"cd {shlex.quote(self._folder)} && cksum {names} && cat {names}", b""

    def conclude(self, stream: Stream) -> Sequence[Errand]:
        lines = [stream.line() for _ in self._files]
        for file, line in zip(self._files, lines, strict=True):
            data, part = _verified(stream, file, file.size, line), self._into / file.part
            with on_local_disk():
                with open(part, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as opened:
                    opened.write(data)
                _install(file, part)
        return []
