"""The units of a transfer: each is one command on a stream, and can be repeated on another."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Literal

from connectors.errors import TransientError
from connectors.ssh.bulk.stream import Stream


class DamagedError(TransientError):
    """A checksum differs."""


class Errand(ABC):
    size = 0
    """The bytes of the transfer that it accounts for."""
    way: Literal["out", "back"] | None = None
    """Which way those bytes travel, if they do."""
    damages = 0

    @property
    def travelling_bytes(self) -> int:
        return self.size if self.way else 0

    def cut(self, size: int) -> Sequence["Errand"]:
        """Shrink to that size, if it can, and give the errands that take over the rest."""
        return []

    @abstractmethod
    def request(self) -> tuple[str, bytes]:
        """A line of sh, and its input."""

    @abstractmethod
    def conclude(self, stream: Stream) -> Sequence["Errand"]:
        """Read the answer, and give the errands that follow from it."""


class Agenda:
    """The errands that no stream has taken. They are made as they are needed, so few are in memory."""

    def __init__(self, errands: Iterable[Errand], total_bytes: int) -> None:
        self._later = iter(errands)
        self._next: deque[Errand] = deque()
        self.size = total_bytes

    def __bool__(self) -> bool:
        if not self._next and (errand := next(self._later, None)):
            self._next.append(errand)
        return bool(self._next)

    def take(self, wanted_bytes: int) -> Errand:
        errand = self._next.popleft()
        self.size -= errand.size
        self.put_first(errand.cut(wanted_bytes))
        return errand

    def put_first(self, errands: Sequence[Errand]) -> None:
        self._next.extendleft(reversed(errands))
        self.size += sum(errand.size for errand in errands)
