"""A large file's byte ranges, whichever way it goes."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

from connectors.ssh.bulk.checksum import cksum
from connectors.ssh.bulk.errands import Errand
from connectors.ssh.bulk.files import File, read_local, read_range
from connectors.ssh.bulk.stream import Stream


class LargeFile(ABC):
    """Its ranges go into a part, which takes the file's name once all are there."""

    def __init__(self, file: File, local: Path, remote: str) -> None:
        self.file, self.local, self.remote = file, local, remote
        self._missing_bytes = file.size
        self._lock = threading.Lock()

    @abstractmethod
    def range(self, offset: int, size: int) -> Errand: ...

    @abstractmethod
    def finish(self) -> Errand: ...

    def errands(self, unit_bytes: int, part_bytes: int) -> Iterator[Errand]:
        """What an earlier try left in the part is compared first, so no record of it need be trusted."""
        for offset in range(0, self.file.size, unit_bytes):
            size = min(unit_bytes, self.file.size - offset)
            yield _Comparison(self, offset, size) if offset + size <= part_bytes else self.range(offset, size)

    def arrived(self, size: int) -> Sequence[Errand]:
        with self._lock:
            self._missing_bytes -= size
            return [] if self._missing_bytes else [self.finish()]


class Range(Errand):
    def __init__(self, large: LargeFile, offset: int, size: int) -> None:
        self._large, self._offset, self.size = large, offset, size

    def cut(self, size: int) -> Sequence[Errand]:
        if 2 * size > self.size:
            return []
        rest = type(self)(self._large, self._offset + size, self.size - size)
        self.size = size
        return [rest]


class _Comparison(Range):
    def request(self) -> tuple[str, bytes]:
        return f"{read_range(self._large.remote, self._offset, self.size)} | cksum", b""

    def conclude(self, stream: Stream) -> Sequence[Errand]:
        if stream.line() == cksum(read_local(self._large.local, self._offset, self.size)):
            return self._large.arrived(self.size)
        return [self._large.range(self._offset, self.size)]
