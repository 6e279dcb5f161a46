"""One transfer: a thread for each stream takes errands, while the caller's thread steers."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from connectors.errors import IntershotError, TransientError
from connectors.route import pace
from connectors.ssh.bulk.errands import Agenda, DamagedError, Errand
from connectors.ssh.bulk.pacing import CATCH_UP, Pacer
from connectors.ssh.bulk.pool import Pool
from connectors.ssh.bulk.stream import Stream
from connectors.ssh.bulk.tuning import Tuner
from connectors.ssh.connection import ConnectionLostError

_TICK_S = 0.1
_AHEAD_BYTES = 6 << 20  # More than sshd's window or Linux's send buffer, so a stream never waits for us.
_AHEAD_ERRANDS = 32
_WORTH_A_LOGIN_BYTES = 4 << 20
_SILENCE_S = 180
_DAMAGES = 3


@dataclass(frozen=True)
class Progress:
    done_bytes: int
    total_bytes: int
    streams: int


@dataclass(eq=False)
class _Carrier:
    stream: Stream | None
    """None while it logs in."""
    pending: deque[Errand] = field(default_factory=deque)
    concluded_at_bytes: int = 0
    heard: tuple[int, float] = (-1, 0)
    retiring: bool = False

    @property
    def ahead_bytes(self) -> int:
        return sum(errand.travelling_bytes for errand in self.pending)

    @property
    def arrived_bytes(self) -> int:
        arrived = self.stream.delivered_bytes - self.concluded_at_bytes if self.stream else 0
        return min(max(arrived, 0), self.ahead_bytes)

    @property
    def undelivered_bytes(self) -> int:
        return sum(errand.size for errand in self.pending) - self.arrived_bytes


class Haul:
    def __init__(self, pool: Pool, agenda: Agenda, pacer: Pacer | None) -> None:
        self._pool, self._agenda, self._pacer = pool, agenda, pacer
        self._total_bytes = agenda.size
        self._tuner = Tuner(pool.rtt_s, pacer.target if pacer else None, pool.login.max_streams)
        self._carriers: list[_Carrier] = []
        self._changed = threading.Condition()
        self._over = threading.Event()
        self._fault: BaseException | None = None
        self._troubled_since: float | None = None
        self._next_login_at = 0.0
        self._epoch: tuple[float, int] | None = None

    def run(self, tell: Callable[[Progress], None]) -> None:
        """What `tell` raises stops the transfer."""
        try:
            while True:
                with self._changed:
                    working = self._working()
                    left = self._agenda.size + sum(each.undelivered_bytes for each in self._carriers)
                    self._end_if_done()
                    if self._pool.closed:
                        raise ConnectionLostError("The transfer was called off")
                    if not self._over.is_set():
                        self._steer(left, working)
                        self._staff(len(working))
                if self._fault:
                    raise self._fault
                tell(Progress(self._total_bytes - left, self._total_bytes, len(working)))
                if self._over.wait(_TICK_S) and not (left or self._fault):
                    return
        finally:
            self._stop()

    def _working(self) -> list[_Carrier]:
        return [each for each in self._carriers if each.stream and not each.retiring]

    def _end_if_done(self) -> None:
        if not (self._agenda or any(each.pending for each in self._carriers)):
            self._over.set()
        self._changed.notify_all()

    def _stop(self) -> None:
        """No thread touches a file once this returns. One that is still logging in ends by itself."""
        with self._changed:
            self._over.set()
            self._changed.notify_all()
            busy = [each.stream for each in self._carriers if each.stream and each.pending]
        for stream in busy:
            stream.close()
        with self._changed:
            self._changed.wait_for(lambda: not any(each.stream for each in self._carriers))

    def _steer(self, left_bytes: int, working: list[_Carrier]) -> None:
        now = time.monotonic()
        if self._pacer:
            self._pacer.steer(left_bytes, now)
        for each in self._carriers:
            if each.stream and (each.stream.delivered_bytes != each.heard[0] or not each.pending):
                each.heard = (each.stream.delivered_bytes, now)
            elif each.stream and now - each.heard[1] > _SILENCE_S:
                each.stream.close()
        if len(working) != len(self._carriers) or not self._agenda:
            self._epoch = None
        elif self._epoch is None:  # The first half is not measured: new streams are still gathering speed.
            self._epoch = (now + self._tuner.epoch_s / 2, left_bytes)
        elif now <= self._epoch[0]:
            self._epoch = (self._epoch[0], left_bytes)
        elif now - self._epoch[0] >= self._tuner.epoch_s:
            goodput = (self._epoch[1] - left_bytes) / (now - self._epoch[0])
            if left_bytes > 2 * goodput * self._tuner.epoch_s:  # Else no change would have time to pay.
                self._tuner.measured(goodput, self._pacer.rate if self._pacer else None)
            self._epoch = None

    def _staff(self, working: int) -> None:
        staff = [each for each in self._carriers if not each.retiring]
        for each in staff[self._tuner.streams :]:
            each.retiring = True
        for count in range(len(staff), self._tuner.streams):
            stream = self._pool.take()
            # Until one login has worked, no second is tried: many refusals would get us banned.
            pays = count == 0 or (working and self._agenda.size > count * _WORTH_A_LOGIN_BYTES)
            if not (stream or (pays and time.monotonic() >= self._next_login_at)):
                return
            working += bool(stream)
            self._carriers.append(carrier := _Carrier(stream))
            threading.Thread(target=self._work, args=[carrier], daemon=True).start()

    def _work(self, carrier: _Carrier) -> None:
        try:
            stream = carrier.stream = carrier.stream or self._pool.log_in()
            pace(stream.connection.socket, CATCH_UP * self._pacer.target if self._pacer else None)
            self._carry(carrier, stream)
            if carrier.pending:
                stream.close()
            else:
                self._pool.give_back(stream)
        except BaseException as error:
            if carrier.stream:
                carrier.stream.close()
            with self._changed:
                self._failed(carrier, error)
        finally:
            with self._changed:
                self._agenda.put_first(carrier.pending)
                self._carriers.remove(carrier)
                self._changed.notify_all()

    def _carry(self, carrier: _Carrier, stream: Stream) -> None:
        while not self._over.is_set():
            if errand := self._take(carrier, stream):
                command, payload = errand.request()
                if errand.fetched_bytes:
                    self._wait_for_turn(errand.fetched_bytes)
                stream.send(command, payload, self._wait_for_turn if self._pacer and payload else None)
            elif carrier.pending:
                following = carrier.pending[0].conclude(stream)
                with self._changed:
                    carrier.concluded_at_bytes += carrier.pending.popleft().travelling_bytes
                    self._agenda.put_first(following)
                    self._troubled_since = None
                    self._end_if_done()
            else:
                return

    def _take(self, carrier: _Carrier, stream: Stream) -> Errand | None:
        """No stream takes more than its share of what is left, so that all end together."""
        with self._changed:
            if not carrier.pending:
                self._changed.wait_for(lambda: self._over.is_set() or carrier.retiring or self._agenda)
                carrier.concluded_at_bytes = stream.delivered_bytes
            if self._over.is_set() or carrier.retiring or not self._agenda:
                return None
            left = self._agenda.size + sum(each.ahead_bytes for each in self._carriers)
            allowed = min(_AHEAD_BYTES, left // len(self._working()))
            if carrier.ahead_bytes > allowed or len(carrier.pending) >= _AHEAD_ERRANDS:
                return None
            if (
                self._pacer
                and carrier.pending
                and 0 < carrier.pending[0].fetched_bytes <= carrier.arrived_bytes
            ):
                return None  # Write what has come, before waiting for the next turn.
            carrier.pending.append(self._agenda.take())
            return carrier.pending[-1]

    def _wait_for_turn(self, count: int) -> None:
        if self._pacer and (wait_s := self._pacer.book(count)) > 0:
            self._over.wait(wait_s)

    def _failed(self, carrier: _Carrier, error: BaseException) -> None:
        """A broken stream is replaced, for as long as a login may take; other faults end the transfer."""
        now = time.monotonic()
        others = any(each is not carrier for each in self._working())
        if self._over.is_set():
            return
        if carrier.stream is None and isinstance(error, IntershotError):
            self._next_login_at = now + (10 if others else 0.5)
            if others:  # The site allows no more connections.
                return
        if isinstance(error, DamagedError):
            carrier.pending[0].damages += 1
            if carrier.pending[0].damages < _DAMAGES:
                return
        elif isinstance(error, ConnectionLostError if carrier.stream else TransientError):
            self._troubled_since = self._troubled_since or now
            if now - self._troubled_since < self._pool.login.timeout_s:
                return
        self._fault = error
        self._over.set()
