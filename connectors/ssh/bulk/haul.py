"""One transfer: a thread for each stream takes errands, while the caller's thread steers."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from connectors.errors import IntershotError, TransientError
from connectors.route import pace
from connectors.ssh.bulk.carrier import Carrier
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
_LEAST_BYTES = 128 << 10
_DAMAGES = 3


@dataclass(frozen=True)
class Progress:
    done_bytes: int
    total_bytes: int
    streams: int


class Haul:
    def __init__(self, pool: Pool, agenda: Agenda, pacer: Pacer | None) -> None:
        self._pool, self._agenda, self._pacer = pool, agenda, pacer
        self._total_bytes = agenda.size
        self._tuner = Tuner(
            pool.rtt_s, pacer.target if pacer else None, pool.login.max_streams, pool.proven_streams
        )
        self._carriers: list[Carrier] = []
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
                    left = self._left_bytes()
                    self._end_if_done()
                    if self._pool.closed:
                        raise ConnectionLostError("The transfer was called off")
                    if not self._over.is_set():
                        self._steer(left, working)
                        self._staff(len(working))
                        working = self._working()
                if self._fault:
                    raise self._fault
                tell(Progress(self._total_bytes - left, self._total_bytes, len(working)))
                if self._over.wait(_TICK_S) and not (left or self._fault):
                    return
        finally:
            self._stop()
            if not self._pacer:
                self._pool.proven_streams = self._tuner.proven

    def _left_bytes(self) -> int:
        return self._agenda.size + sum(each.undelivered_bytes for each in self._carriers)

    def _working(self) -> list[Carrier]:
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

    def _steer(self, left_bytes: int, working: list[Carrier]) -> None:
        now = time.monotonic()
        if self._pacer:
            self._pacer.steer(left_bytes, now)
        for each in self._carriers:
            each.look(now, memory_s=max(0.3, 3 * self._pool.rtt_s))
        if not self._agenda:
            self._drop_stragglers(working)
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

    def _drop_stragglers(self, working: list[Carrier]) -> None:
        """Idle streams take over a slow one's last fetches. What it had been sent might still be written."""
        idle_rate = sum(each.rate for each in working if not each.pending)
        for each in self._carriers:
            if each.stream and idle_rate and {errand.way for errand in each.pending} == {"back"}:
                again_s = each.ahead_bytes / idle_rate + 3 * self._pool.rtt_s + _TICK_S
                if each.undelivered_bytes > 2 * again_s * each.rate:
                    each.retiring = True
                    each.stream.close()

    def _staff(self, working: int) -> None:
        staff = [each for each in self._carriers if not each.retiring]
        for each in sorted(staff, key=lambda each: -each.rate)[self._tuner.streams :]:
            each.retiring = True
        for count in range(len(staff), self._tuner.streams):
            stream = self._pool.take()
            # Until one login has worked, no second is tried: many refusals would get us banned.
            pays = count == 0 or (working and self._agenda.size > count * _WORTH_A_LOGIN_BYTES)
            if not (stream or (pays and time.monotonic() >= self._next_login_at)):
                return
            working += bool(stream)
            self._carriers.append(carrier := Carrier(stream))
            threading.Thread(target=self._work, args=[carrier], daemon=True).start()

    def _work(self, carrier: Carrier) -> None:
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

    def _carry(self, carrier: Carrier, stream: Stream) -> None:
        while not self._over.is_set():
            if errand := self._take(carrier):
                command, payload = errand.request()
                if errand.way == "back":
                    self._wait_for_turn(errand.size)
                stream.send(command, payload, self._wait_for_turn if self._pacer and payload else None)
            elif carrier.pending:
                following = carrier.pending[0].conclude(stream)
                with self._changed:
                    carrier.conclude()
                    self._agenda.put_first(following)
                    self._troubled_since = None
                    self._end_if_done()
            else:
                return

    def _take(self, carrier: Carrier) -> Errand | None:
        """Each takes by its speed, and less as the end nears, so that none is left to finish alone."""
        with self._changed:
            if not carrier.pending:
                self._changed.wait_for(lambda: self._over.is_set() or carrier.retiring or self._agenda)
            if self._over.is_set() or carrier.retiring or not self._agenda:
                return None
            if len(carrier.pending) >= _AHEAD_ERRANDS or (self._pacer and carrier.has_answer):
                return None
            working, share = self._working(), math.inf
            if len(working) > 1:
                left = self._left_bytes()
                rates = [each.rate for each in working]
                prior = 0.1 * max(rates) + 1  # A new stream has had no chance yet.
                share = left * (carrier.rate + prior) / (sum(rates) + prior * len(rates)) / 2
                share = min(share, carrier.horizon_bytes(self._pool.rtt_s))
            in_flight = 2 * carrier.rate * self._pool.rtt_s
            if carrier.ahead_bytes > _AHEAD_BYTES or carrier.undelivered_bytes > share + in_flight:
                return None
            carrier.begin(self._agenda.take(round(min(max(share / 2, _LEAST_BYTES), _AHEAD_BYTES))))
            return carrier.pending[-1]

    def _wait_for_turn(self, count: int) -> None:
        if self._pacer and (wait_s := self._pacer.book(count)) > 0:
            self._over.wait(wait_s)

    def _failed(self, carrier: Carrier, error: BaseException) -> None:
        """A broken stream is replaced, for as long as a login may take; other faults end the transfer."""
        now = time.monotonic()
        others = any(each is not carrier for each in self._working())
        if self._fault or (
            isinstance(error, ConnectionLostError) and (self._over.is_set() or carrier.retiring)
        ):
            return
        if carrier.stream is None and isinstance(error, IntershotError):
            self._next_login_at = now + (10 if others else 0.5)
            if others or self._over.is_set():  # The site allows no more connections, or we need none.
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
