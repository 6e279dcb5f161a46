"""A stream at work in a transfer: the errands that it has under way, and how fast it goes."""

import math
import time
from collections import deque

from connectors.ssh.bulk.errands import Errand
from connectors.ssh.bulk.stream import Stream

_SILENCE_S = 180


class Carrier:
    def __init__(self, stream: Stream | None) -> None:
        self.stream = stream
        """None while it logs in."""
        self.pending: deque[Errand] = deque()
        self.retiring = False
        self.rate = 0.0
        """In bytes a second, when it last had work."""
        self._concluded_at_bytes = 0
        self._seen_bytes = stream.delivered_bytes if stream else 0
        self._began_at = self._looked_at = self._heard_at = time.monotonic()

    @property
    def ahead_bytes(self) -> int:
        return sum(errand.travelling_bytes for errand in self.pending)

    @property
    def arrived_bytes(self) -> int:
        """Of those ahead."""
        arrived = self.stream.delivered_bytes - self._concluded_at_bytes if self.stream else 0
        return min(max(arrived, 0), self.ahead_bytes)

    @property
    def undelivered_bytes(self) -> int:
        return sum(errand.size for errand in self.pending) - self.arrived_bytes

    @property
    def has_answer(self) -> bool:
        """Whether all that its oldest errand fetches has come."""
        oldest = self.pending[0] if self.pending else None
        return oldest is not None and oldest.way == "back" and oldest.size <= self.arrived_bytes

    def horizon_bytes(self, rtt_s: float) -> float:
        """What it will move in the next moments. With more in hand, a slow stream would hold up the end."""
        moments_s = 4 * rtt_s + 0.2
        is_new = time.monotonic() - self._began_at < moments_s
        return max(self.rate * moments_s, 2 << 20 if is_new else 256 << 10)

    def begin(self, errand: Errand) -> None:
        if self.stream and not self.pending:
            self._concluded_at_bytes = self.stream.delivered_bytes
        self.pending.append(errand)

    def conclude(self) -> None:
        self._concluded_at_bytes += self.pending.popleft().travelling_bytes

    def look(self, now: float, memory_s: float) -> None:
        """Update the rate, and break a stream whose host answers TCP but does no work."""
        if self.stream and now > self._looked_at:
            moved, elapsed_s = self.stream.delivered_bytes - self._seen_bytes, now - self._looked_at
            if self.pending:
                self.rate += (max(moved, 0) / elapsed_s - self.rate) * -math.expm1(-elapsed_s / memory_s)
            self._seen_bytes += moved
            if moved or not self.pending:
                self._heard_at = now
            elif now - self._heard_at > _SILENCE_S:
                self.stream.close()
        self._looked_at = now
