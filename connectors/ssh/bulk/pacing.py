"""Holds a transfer to a target rate."""

import threading
import time

CATCH_UP = 1.25
"""How far over its target a transfer may go, to make up for a slow start or a stall."""
_CREDIT_S = 0.02  # A sleep that overran is made up for, but a pause earns no burst.


class Pacer:
    """Streams share one schedule. Feedback sets its rate to what would end the transfer on time."""

    def __init__(self, bytes_per_s: float, ends_at: float) -> None:
        self.target = self.rate = bytes_per_s
        self._ends_at = ends_at
        self._next_at = 0.0
        self._lock = threading.Lock()

    def steer(self, undelivered_bytes: int, now: float) -> None:
        needed = undelivered_bytes / max(self._ends_at - now, 1e-3)
        self.rate = min(max(needed, self.target), CATCH_UP * self.target)

    def book(self, count: int) -> float:
        """Book the next turn for that many bytes, and give the seconds until it comes."""
        with self._lock:
            now = time.monotonic()
            turn = max(self._next_at, now - _CREDIT_S)
            self._next_at = turn + count / self.rate
        return turn - now
