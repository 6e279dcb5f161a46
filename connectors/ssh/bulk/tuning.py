"""Chooses the number of streams, as MMCFTP does (Yamanaka et al., Fusion Eng. Des. 89, 770)."""

import math

_STREAM_BYTES = 1 << 20  # Half of sshd's window, to leave room for queues and retransmissions.
_ASSUMED_BYTES_PER_S = 125e6
_GAIN, _LOSS = 1.1, 0.97
_REST_EPOCHS = 8


class Tuner:
    """It starts with enough for the round trip, then tries twice or half as many and keeps what pays."""

    def __init__(self, rtt_s: float, target: float | None, most: int) -> None:
        # Holding a rate takes spare streams: while one recovers from a loss, the others take its share.
        rate = 2 * target if target else _ASSUMED_BYTES_PER_S
        self.streams = min(max(2, math.ceil(rate * rtt_s / _STREAM_BYTES)), most)
        self.epoch_s = max(1, 8 * rtt_s)
        """How long to measure for. TCP's slow start takes about as long."""
        self._most = most
        self._upwards = True
        self._rest = 0
        self._before: tuple[int, float] | None = None

    def measured(self, goodput: float, wanted: float | None) -> None:
        """Take an epoch's goodput with `streams` streams, and the rate that the pacer allowed, if any."""
        held = wanted is not None and goodput >= _LOSS * wanted
        if self._before:
            streams, earlier = self._before
            self._before = None
            if not (held or goodput >= earlier * (_GAIN if self._upwards else _LOSS)):
                self.streams, self._upwards, self._rest = streams, not self._upwards, _REST_EPOCHS
                return
        if self._rest:
            self._rest -= 1
        elif not held:
            self._upwards |= wanted is not None
            trial = min(2 * self.streams, self._most) if self._upwards else max(1, self.streams // 2)
            if trial == self.streams:
                self._upwards, self._rest = not self._upwards, _REST_EPOCHS
            else:
                self._before, self.streams = (self.streams, goodput), trial
