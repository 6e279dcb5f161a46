"""Chooses the number of streams by what they achieve, after MMCFTP (Yamanaka et al.)."""

import math

_STREAM_BYTES = 1 << 20  # Half of sshd's window, to leave room for queues and retransmissions.
_ASSUMED_BYTES_PER_S = 125e6
_GAIN, _LOSS = 1.1, 0.95
_FIRST_REST, _LONGEST_REST = 8, 64


class Tuner:
    """It starts with enough streams for the round trip, then tries more or fewer and keeps what pays."""

    def __init__(self, rtt_s: float, target: float | None, most: int, earlier: int | None = None) -> None:
        self._rtt_s, self._most = rtt_s, most
        # Holding a rate takes spare streams: while one recovers from a loss, the others take its share.
        self.streams = self._for(2 * target) if target else earlier or self._for(_ASSUMED_BYTES_PER_S)
        self._rest, self._next_rest = _FIRST_REST if earlier and not target else 0, _FIRST_REST
        self.proven = earlier
        """The last number that a trial bore out, for the next transfer to start with."""
        self.epoch_s = max(1, 8 * rtt_s)
        """How long to measure for. TCP's slow start takes about as long."""
        self._fewer_failed = False
        self._before: tuple[int, float] | None = None

    def _for(self, rate: float) -> int:
        """How many windows that rate fills."""
        return min(max(2, math.ceil(rate * self._rtt_s / _STREAM_BYTES)), self._most)

    def measured(self, goodput: float, wanted: float | None) -> None:
        """Take an epoch's goodput with `streams` streams, and the rate that the pacer allowed, if any."""
        held = wanted is not None and goodput >= _LOSS * wanted
        if self._before and not self._is_kept(*self._before, goodput, held):
            return
        if self._rest:
            self._rest -= 1
        elif not held:
            # Windows far from full mean a full path, which spare streams only congest, or else a lossy one.
            spare = wanted is None and not self._fewer_failed and self._for(goodput) <= self.streams // 2
            trial = max(self._for(goodput), self.streams // 4) if spare else min(2 * self.streams, self._most)
            if trial != self.streams:
                self._before, self.streams = (self.streams, goodput), trial

    def _is_kept(self, streams: int, earlier: float, goodput: float, held: bool) -> bool:
        self._before, fewer = None, self.streams < streams
        if held or goodput >= earlier * (_LOSS if fewer else _GAIN):
            self.proven = self.streams
            self._rest = _FIRST_REST if fewer and self._for(goodput) > self.streams // 2 else 0
            return True
        self.streams, self._fewer_failed = streams, fewer
        if not fewer:
            self._rest, self._next_rest = self._next_rest, min(2 * self._next_rest, _LONGEST_REST)
        return False
