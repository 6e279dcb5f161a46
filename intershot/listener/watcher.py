"""Turns stored events, and what polling finds, into announced phases.

Events get lost, repeated and forged, so MDSplus has the last word on whether a phase has happened.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db.models import BigIntegerField, Max
from django.db.models.fields.json import KT
from django.db.models.functions import Abs, Cast
from django.utils import timezone

from connectors.errors import IntershotError
from intershot.facility.model import Facility
from intershot.ledger.health import report
from intershot.ledger.models import Event, Health, Shot
from intershot.ledger.phases import announce, announced
from intershot.mdsplus import Servers

_FRESH_A_ROUND = 200
_AGAIN_A_ROUND = 10
_OLDER_SHOTS_A_POLL = 4
_REST_S = 10
_POLLING = "polling"
_ORDER = ("arm", "pulse", "data", "abort")


class Watcher:
    def __init__(self, facility: Facility, servers: Servers) -> None:
        self._facility = facility
        self._servers = servers
        self._phases = sorted(facility.phases, key=lambda name: _ORDER.index(facility.phases[name].kind))
        self._current: int | None = None
        self._has_polled = False
        self._newest_tried = 0
        self._turn = 0
        self._unaborted: set[tuple[int, int]] = set()
        self._resting_until: dict[str, float] = {}

    def settle_events(self) -> bool:
        """Act on the pending events that MDSplus bears out. Gives whether one of them asks for a poll."""
        pending = Event.objects.filter(state=Event.State.PENDING)
        too_old = timezone.now() - timedelta(seconds=self._facility.events.pending_s)
        pending.filter(received_at__lt=too_old).update(state=Event.State.EXPIRED)
        prompted = pending.filter(shots=[]).update(state=Event.State.PROMPT) > 0
        fresh = list(pending.filter(id__gt=self._newest_tried).order_by("id")[:_FRESH_A_ROUND])
        # A flood must not keep us asking MDSplus, so of those already tried only the likeliest are again.
        distance = Abs(Cast(KT("shots__0"), BigIntegerField()) - (self._current or 0))
        again = list(pending.filter(id__lte=self._newest_tried).order_by(distance, "id")[:_AGAIN_A_ROUND])
        self._newest_tried = fresh[-1].id if fresh else self._newest_tried
        for event in fresh + again:
            # An event that MDSplus bears out only later was ahead of its data, which came no sooner than now.
            if state := self._settle(event, event.received_at if event in fresh else None):
                Event.objects.filter(id=event.id).update(state=state)
        return prompted

    def _settle(self, event: Event, at: datetime | None) -> Event.State | None:
        shot = next((number for number in event.shots if self._is_shot(number)), None)
        named = [name for name in self._phases if self._facility.phases[name].event == event.name]
        if shot is None or not (happened := [name for name in named if self._has_happened(name, shot)]):
            return None
        news = [announce(self._facility, shot, name, at or timezone.now(), event.source) for name in happened]
        return Event.State.ACCEPTED if any(news) else Event.State.REPEAT

    def poll(self) -> None:
        """Look for phases that no event told of: of the current shot, and of recent ones that lack some."""
        mdsplus = self._facility.mdsplus
        current = None
        with self._asking(None) as answering:
            if answering:
                current = self._servers[None].current_shot(mdsplus.tree)
                report(_part(self._facility, None))
                self._set_history_aside(current)
        if current is None:
            return
        for number in self._missed_before(current) if current != self._current else ():
            self._look_at(number)
        self._current = current
        for number in (current, *self._older_shots(current)):
            self._look_at(number)

    def _set_history_aside(self, current: int | None) -> None:
        """The shot that is current when a new ledger first listens was fired at some unknown time."""
        # In the ledger, since a listener that takes over must not set aside the first shot after that.
        if self._has_polled or Health.objects.filter(part=_POLLING).exists():
            self._has_polled = True
            return
        is_new = not Shot.objects.exclude(arming=0, historic=False).exists()
        if (
            current
            and is_new
            and any(self._has_happened(name, current) for name in self._facility.data_phases)
        ):
            Shot.objects.update_or_create(number=current, defaults={"historic": True})
        report(_POLLING)

    def _missed_before(self, current: int) -> range:
        known = Shot.objects.exclude(arming=0, historic=False).filter(number__lt=current)
        last = self._current or known.aggregate(last=Max("number"))["last"] or current
        return range(max(last + 1, current - self._facility.events.catch_up), current)

    def _older_shots(self, current: int) -> list[int]:
        """A few at a time, in turn, so that a long day does not lengthen each poll."""
        since = timezone.now() - timedelta(seconds=self._facility.events.late_s)
        recent = Shot.objects.filter(armed_at__gte=since, aborted_at=None).exclude(number=current)
        data = set(self._facility.data_phases)
        lacking = [
            shot.number
            for shot in recent.order_by("number").prefetch_related("announcements")
            if data - {each.phase for each in shot.announcements.all() if each.arming == shot.arming}
        ]
        self._turn = (self._turn + _OLDER_SHOTS_A_POLL) % max(len(lacking), 1)
        return (lacking[self._turn :] + lacking[: self._turn])[:_OLDER_SHOTS_A_POLL]

    def _look_at(self, number: int) -> None:
        shot = Shot.objects.filter(number=number).first() or Shot(number=number)
        if (shot.historic and not shot.arming) or not self._is_shot(number):
            return
        known = announced(shot) if shot.arming else {}
        for name in self._phases:
            phase = self._facility.phases[name]
            if name in known or (phase.kind != "arm" and phase.ready is None):
                continue
            if phase.kind == "arm" and shot.aborted_at:
                continue  # Being armed stays true after an abort, so only an event or new data arms it again.
            happened = self._has_happened(name, number)
            if phase.kind == "abort" and shot.arming > 1:
                # The sign of the earlier abort may still stand, so it counts only once it has been cleared.
                if not happened:
                    self._unaborted.add((number, shot.arming))
                happened = happened and (number, shot.arming) in self._unaborted
            if happened:
                announce(self._facility, number, name, timezone.now(), "poll")

    def _is_shot(self, number: int) -> bool:
        mdsplus = self._facility.mdsplus
        with self._asking(None) as answering:
            return (
                answering
                and mdsplus.is_shot_number(number)
                and self._servers[None].exists(mdsplus.tree, number)
            )
        return False

    def _has_happened(self, name: str, shot: int) -> bool:
        phase = self._facility.phases[name]
        if phase.ready is None:
            return True
        with self._asking(phase.server) as answering:
            tree = phase.tree or self._facility.mdsplus.tree
            happened = answering and self._servers[phase.server].is_true(tree, shot, phase.ready)
            if answering and phase.server:
                report(_part(self._facility, phase.server))
            return happened
        return False

    @contextmanager
    def _asking(self, server: str | None) -> Iterator[bool]:
        """Gives whether to ask. A server that fails slowly rests, so as not to delay the others."""
        part, began = _part(self._facility, server), time.monotonic()
        try:
            yield began >= self._resting_until.get(part, 0)
        except IntershotError as fault:
            report(part, fault)
            if time.monotonic() - began > 1:
                self._resting_until[part] = time.monotonic() + _REST_S


def _part(facility: Facility, server: str | None) -> str:
    return f"mdsplus {facility.mdsplus.name_of(server)}"
