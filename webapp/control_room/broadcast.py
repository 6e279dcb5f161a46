"""Pushes the control room to every open screen, from one LISTEN and one render."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from threading import Lock, Thread

from django.db import connection
from django.utils import timezone

from intershot.facility.model import Facility
from intershot.ledger.sync import LEDGER_DOWN, Topic, Wakeups
from webapp.control_room.regions import Frame, Regions

log = logging.getLogger(__name__)
MOST_SCREENS = 500
_REST_S = 0.05  # Between renders, so that a burst of changes costs few.
_STREAM_S = 60  # A screen then connects again, which is when a revoked token is noticed.


class Broadcast:
    """Its thread runs only while some screen is open."""

    def __init__(self, facility: Facility) -> None:
        self.facility = facility
        self.regions = Regions(facility)
        self._lock = Lock()
        self._screens: set[Callable[[], object]] = set()
        self._thread: Thread | None = None
        self._events: dict[str, bytes] = {}
        self._is_closed = False

    @property
    def screens(self) -> int:
        return len(self._screens)

    async def stream(self) -> AsyncIterator[bytes]:
        """Server-sent events: each region that has changed, then a beat. A slow screen skips renders."""
        loop, news = asyncio.get_running_loop(), asyncio.Event()

        def nudge() -> None:
            loop.call_soon_threadsafe(news.set)

        self._join(nudge)
        try:
            yield b"retry: 500\n\n"
            sent: dict[str, bytes] = {}
            with suppress(TimeoutError):
                ends_at = loop.time() + _STREAM_S
                while not self._is_closed and loop.time() < ends_at:
                    events = self._events
                    if fresh := [event for name, event in events.items() if event != sent.get(name)]:
                        yield b"".join(fresh)
                    sent = events
                    await asyncio.wait_for(news.wait(), _STREAM_S)
                    news.clear()
        finally:
            with self._lock:
                self._screens.discard(nudge)

    def close(self) -> None:
        self._is_closed = True
        self._publish({})

    def _join(self, nudge: Callable[[], object]) -> None:
        with self._lock:
            self._screens.add(nudge)
            if self._thread is None:
                self._thread = Thread(target=self._keep_rendering, name="broadcast", daemon=True)
                self._thread.start()

    def _is_wanted(self) -> bool:
        with self._lock:
            if not self._screens:
                self._thread, self._events = None, {}
            return bool(self._screens)

    def _keep_rendering(self) -> None:
        """No beat is sent without a render, so screens that hear none know that they are stale."""
        while True:
            try:
                with Wakeups(Topic.STATE, Topic.PROGRESS) as wakeups:
                    while self._is_wanted():
                        self._publish(_events(self.regions.render()))
                        time.sleep(_REST_S)
                        wakeups.wait(1.01 - time.time() % 1)  # The clocks on the screen move each second.
                    return
            except LEDGER_DOWN as fault:
                log.warning("the ledger is out of reach: %s", str(fault).partition("\n")[0])
            except Exception:
                log.exception("the control room was not rendered")
            finally:
                connection.close()
            self._events = {}
            time.sleep(1)
            if not self._is_wanted():
                return

    def _publish(self, events: dict[str, bytes]) -> None:
        with self._lock:
            self._events = events
            for nudge in self._screens:
                nudge()


def _events(frame: Frame) -> dict[str, bytes]:
    events = {name: _event("region", id=name, html=html) for name, html in frame.regions.items()}
    return events | {"beat": _event("beat", at=f"{timezone.localtime():%H:%M:%S %Z}", stale=frame.stale)}


def _event(kind: str, **data: str) -> bytes:
    return f"event: {kind}\ndata: {json.dumps(data)}\n\n".encode()


_broadcasts: dict[int, Broadcast] = {}


def broadcast_for(facility: Facility) -> Broadcast:
    return _broadcasts.get(id(facility)) or _broadcasts.setdefault(id(facility), Broadcast(facility))
