"""The errands that put files on a site. The site reads back what it wrote, and its checksum must be ours."""

import shlex
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from connectors.ssh.bulk.checksum import cksum
from connectors.ssh.bulk.errands import DamagedError, Errand
from connectors.ssh.bulk.files import (
    UNFINISHED,
    File,
    on_local_disk,
    parcels,
    parent,
    quoted,
    read_local,
    read_range,
    take,
)
from connectors.ssh.bulk.ranges import LargeFile, Range
from connectors.ssh.bulk.stream import Stream


def errands(
    files: Sequence[File], paths: Mapping[str, Path], folder: str, there: Mapping[str, File], unit_bytes: int
) -> Iterator[Errand]:
    for file in files:
        if file.size > unit_bytes:
            part_bytes = there[file.part].size if file.part in there else 0
            yield from _Outgoing(file, paths[file.name], folder).errands(unit_bytes, part_bytes)
    for parcel in parcels((file for file in files if file.size <= unit_bytes), unit_bytes):
        yield _Parcel(parcel, paths, folder)


def _check_unchanged(file: File, path: Path) -> None:
    with on_local_disk():
        if not file.is_like(File.at(path, file.name)):
            raise file.changed()


class _Outgoing(LargeFile):
    def __init__(self, file: File, path: Path, folder: str) -> None:
        super().__init__(file, path, f"{folder}/{file.part}")
        self.folder = folder

    def range(self, offset: int, size: int) -> Errand:
        return _Range(self, offset, size)

    def finish(self) -> Errand:
        return _Finish(self)


class _Range(Range):
    way = "out"

    def request(self) -> tuple[str, bytes]:
        data, part = read_local(self._large.local, self._offset, self.size), self._large.remote
        if len(data) < self.size:
            raise self._large.file.changed()
        self._checksum = cksum(data)
        # With nocreat, a part that another sender has finished is not begun again, with holes in it.
        write = f"of={shlex.quote(part)} oflag=seek_bytes seek={self._offset} conv=notrunc,nocreat"
        return f"{take(self.size)} {write} && {read_range(part, self._offset, self.size)} | cksum", data

    def conclude(self, stream: Stream) -> Sequence[Errand]:
        if stream.line() != self._checksum:
            raise DamagedError(f"{self._large.file.name} is damaged on the site at byte {self._offset}")
        return self._large.arrived(self.size)


class _Finish(Errand):
    def __init__(self, large: _Outgoing) -> None:
        self._large = large

    def request(self) -> tuple[str, bytes]:
        file = self._large.file
        _check_unchanged(file, self._large.local)
        name = quoted([file])
        rename = (
            f"touch -c -d @{file.modified} {file.part} && chmod {file.mode:o} {file.part} && "
            f"mkdir -p {shlex.quote(parent(file))} && mv -fT {file.part} {name}"
        )
        is_done = f'[ ! -e {file.part} ] && [ "$(stat -c %s {name})" = {file.size} ]'
        tidy = f"rm -f {file.part_prefix}-*"
        return (
            f"cd {shlex.quote(self._large.folder)} && {{ {is_done} || {{ {rename}; }}; }} && {tidy} && echo",
            b"",
        )

    def conclude(self, stream: Stream) -> Sequence[Errand]:
        stream.line()
        return []


class _Parcel(Errand):
    """Small files in one tar archive, since a few processes for each would take longer than the network."""

    way = "out"

    def __init__(self, files: Sequence[File], paths: Mapping[str, Path], folder: str) -> None:
        self._files, self._paths, self._folder = files, paths, shlex.quote(folder)
        self.size = sum(file.size for file in files)

    def request(self) -> tuple[str, bytes]:
        contents = [read_local(self._paths[file.name], 0, file.size) for file in self._files]
        blocks = []
        for file, content in zip(self._files, contents, strict=True):
            _check_unchanged(file, self._paths[file.name])
            header = tarfile.TarInfo(file.name)
            header.size, header.mode, header.pax_headers = file.size, file.mode, {"mtime": file.modified}
            blocks += [header.tobuf(), content, bytes(-file.size % tarfile.BLOCKSIZE)]
        archive = b"".join(blocks)
        moves = " && ".join(
            f"mkdir -p ../{shlex.quote(folder)} && mv -ft ../{shlex.quote(folder)} {quoted([*files])}"
            for folder, files in groupby(self._files, parent)
        )
        is_intact = f'[ "$(cat {quoted(self._files)} | cksum)" = "{cksum(b"".join(contents))}" ]'
        return (
            f"mkdir -p {self._folder} && cd {self._folder} && t=$(mktemp -d {UNFINISHED}XXXXXXXX) && "
            f"""verdict=$(cd "$t" && trap 'cd .. && rm -rf "$t"' EXIT && """
            f"{take(len(archive))} | tar xpBof - && "
            f"if {is_intact}; then {moves} && echo whole; else echo damaged; fi) && echo $verdict"
        ), archive

    def conclude(self, stream: Stream) -> Sequence[Errand]:
        if stream.line() != "whole":
            raise DamagedError(f"{self._files[0].name}, or a file sent with it, is damaged on the site")
        return []
