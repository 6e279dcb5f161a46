"""The units of a transfer: each is one command on a stream, and can be repeated on another."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Sequence

from connectors.errors import TransientError
from connectors.ssh.bulk.stream import Stream


class DamagedError(TransientError):
    """A checksum differs."""


class Errand(ABC):
    size = 0
    """The bytes of the transfer that it accounts for."""
    sent_bytes = 0
    fetched_bytes = 0
    damages = 0

    @property
    def travelling_bytes(self) -> int:
        return self.sent_bytes + self.fetched_bytes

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

    def take(self) -> Errand:
        self.size -= self._next[0].size
        return self._next.popleft()

    def put_first(self, errands: Sequence[Errand]) -> None:
        self._next.extendleft(reversed(errands))
        self.size += sum(errand.size for errand in errands)
