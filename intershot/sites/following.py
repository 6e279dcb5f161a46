"""Follows one job: its output as it comes, and the launcher's word on whether it still lives."""

import queue
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from connectors.errors import IntershotError, TransientError
from intershot.sites import stream
from intershot.sites.job import Job, JobLostError, News, PieceEnded, Queued, Running
from intershot.sites.launcher import Launcher, Status
from intershot.sites.place import LOG, OUTPUT, RunFolder
from intershot.sites.transfer import StreamingTransfer, Transfer

_TICK_S = 0.5
_FIRST_POLL_S = 1
_RECONNECTIONS = 3
_FULL_DISK = re.compile("No space left on device|Disk quota exceeded")


class Following:
    """Two threads do the waiting, so that the caller hears from us twice a second whatever the site does."""

    def __init__(
        self, job: Job, folder: RunFolder, reader: stream.Reader, transfer: Transfer, launcher: Launcher
    ) -> None:
        self._job = job
        self._folder = folder
        self._reader = reader
        self._transfer = transfer
        self._launcher = launcher
        self._inbox: queue.SimpleQueue[News | Exception] = queue.SimpleQueue()
        self._status = Status("queued")
        self._running_since: float | None = None
        self._abandoned = threading.Event()
        self._over = threading.Event()

    def news(self) -> Iterator[News]:
        for work in (self._receive, self._poll):
            threading.Thread(target=self._reporting_errors, args=[work], daemon=True).start()
        unended = len(self._job.pieces)
        next_tick = time.monotonic() + _TICK_S
        try:
            while unended:
                if time.monotonic() >= next_tick:
                    yield self._progress()
                    next_tick = time.monotonic() + _TICK_S
                try:
                    item = self._inbox.get(timeout=max(0, next_tick - time.monotonic()))
                except queue.Empty:
                    continue
                if isinstance(item, Exception):
                    raise item
                # An engine that frees what it had begun leaves room for the job's own check of the disk.
                if isinstance(item, PieceEnded) and (words := _FULL_DISK.search(item.log)):
                    raise JobLostError(f"Piece {item.piece} of {self._job.name} met a full disk: {words[0]}")
                unended -= isinstance(item, PieceEnded)
                yield self._progress() if isinstance(item, Running) else item
        finally:
            self._abandoned.set()
            self._over.set()

    def _progress(self) -> Queued | Running:
        since = self._reader.started_at or self._running_since
        return Queued(self._status.reason) if since is None else Running(time.monotonic() - since)

    def _reporting_errors(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._inbox.put(error)

    def _poll(self) -> None:
        streams = isinstance(self._transfer, StreamingTransfer)
        wait_s = min(_FIRST_POLL_S, self._launcher.poll_s)
        while not self._over.wait(wait_s):
            wait_s = min(2 * wait_s, self._launcher.poll_s)
            try:
                self._status = self._launcher.status(self._folder)
            except IntershotError as error:
                if not (streams or isinstance(error, TransientError)):
                    raise
                self._status = Status("unknown", str(error))
            if self._status.state == "ended":
                self._over.set()
            elif self._status.state == "running" and not streams and self._running_since is None:
                self._running_since = time.monotonic() - self._status.for_s

    def _receive(self) -> None:
        if isinstance(self._transfer, StreamingTransfer):
            self._receive_streams(self._transfer)
        else:
            self._over.wait()
            if not self._abandoned.is_set():
                with self._transfer.get(self._folder, OUTPUT) as output:
                    self._pass_on(self._reader.read(output) if output else iter(()), last=True)
        if self._reader.unended and not self._abandoned.is_set():
            raise self._loss()

    def _receive_streams(self, transfer: StreamingTransfer) -> None:
        """Listen until the launcher says that the job is over, then look once more for what it left."""
        breaks = 0
        self._reader.large_bytes = transfer.large_bytes
        while self._reader.unended and not (self._reader.stopped or self._abandoned.is_set()):
            last = self._over.is_set()
            wanted = self._reader.wanted(in_order=self._launcher.writes_in_order)
            began = False
            try:
                with transfer.stream(stream.follower(self._folder, self._job, wanted, once=last)) as output:
                    began = True
                    self._pass_on(self._reader.read(output), last=last)
            except stream.LargeOutputError as large:
                content = transfer.get_large(self._folder, large.path, large.size)
                self._inbox.put(self._reader.take_large(large.path, content))
            except TransientError:
                breaks += 1
                if not began or breaks > _RECONNECTIONS:
                    raise
            else:
                if last:
                    return

    def _pass_on(self, items: Iterator[News | None], *, last: bool) -> None:
        announced = False
        for item in items:
            if self._reader.started_at and not announced:
                announced = True
                self._inbox.put(Running(0))
            if item:
                self._inbox.put(item)
            if self._abandoned.is_set() or (self._over.is_set() and not (last or item)):
                return

    def _launchers_cause(self) -> str:
        """A job that says that it has stopped is a moment ahead of its launcher, which knows why."""
        with suppress(IntershotError):
            for wait_s in (0, 1, 2):
                if self._status.state != "ended":
                    time.sleep(wait_s)
                    self._status = self._launcher.status(self._folder)
        return self._status.reason if self._status.state == "ended" else ""

    def _loss(self) -> JobLostError:
        self._over.set()
        causes = [self._reader.stopped, self._launchers_cause()]
        message = (
            f"The job {self._job.name} ended with {len(self._reader.unended)} of its {len(self._job.pieces)} "
            f"pieces unfinished: {'; '.join(filter(None, causes))}"
        )
        with suppress(IntershotError), self._transfer.get(self._folder, LOG) as log:
            lines = deque(iter(lambda: log.readline(500), b""), maxlen=10) if log else ()
            if tail := b"".join(lines).decode(errors="replace").strip():
                message += f". The end of its log:\n{tail}"
        return JobLostError(message)
