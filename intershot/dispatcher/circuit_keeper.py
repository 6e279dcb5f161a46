"""Books a circuit when attempts want it, extends it while shots come, and releases it when they stop.

Nothing else talks to OSCARS. Each step starts from the reservation's row, so a crash may fall anywhere.
"""

import logging
from datetime import datetime, timedelta
from threading import Event as Flag
from typing import Any

from django.utils import timezone

from connectors.errors import IntershotError, NeedsPersonError, TransientError
from connectors.oscars.api import TERM_S, Info, Oscars, RefusedError
from connectors.route import BEST_EFFORT
from intershot.facility.model import Facility
from intershot.ledger.health import CIRCUIT, report, sick_sites
from intershot.ledger.models import Attempt, Reservation
from intershot.ledger.sync import locked, wake
from intershot.sites.site import Site

log = logging.getLogger(__name__)
State = Reservation.State
_TICK_S = 1
_LOOK_EVERY_S = 15
_LONGEST_PAUSE_S = 300
_SETBACKS = {"building": "did not bring up", "failed": "reports a failure of"}


def keep_circuit(facility: Facility, name: str, stop: Flag) -> None:
    with Oscars(facility.circuits[name].oscars) as oscars:
        keeper = CircuitKeeper(facility, name, oscars)
        while not stop.wait(_TICK_S):
            keeper.tick(timezone.now())
        keeper.give_back()


class CircuitKeeper:
    def __init__(self, facility: Facility, name: str, oscars: Oscars) -> None:
        self._name, self._oscars = name, oscars
        self._circuit = facility.circuits[name]
        self._site = facility.sites[self._circuit.site]
        self._idle = timedelta(seconds=self._circuit.idle_s or 1.5 * facility.cycle_s)
        self._rows = Reservation.objects.filter(circuit=name).order_by("id")
        self._seen: list[tuple[int, str]] = []
        self._due_at, self._pause_s = timezone.now(), 0.0
        report(CIRCUIT + name)

    def tick(self, now: datetime) -> None:
        self._follow_demand(now)
        if self._unended() == self._seen and now < self._due_at:
            return
        fault: IntershotError | None = None
        try:
            # In order, since a reservation needs the VLANs that the one before it has.
            for reservation in self._rows.filter(ended_at=None):
                self._tend(reservation, now)
            self._pause_s = 0
        except IntershotError as error:
            # Ever more seldom, since centres lock accounts that keep failing to log in.
            fault, self._pause_s = error, min(2 * self._pause_s or 2, _LONGEST_PAUSE_S)
            if self._rows.filter(state__in=(State.REQUESTED, State.BOOKED)).update(reason=str(error)):
                wake()
        self._seen = self._unended()
        building = any(state != State.UP for _, state in self._seen)
        self._due_at = now + timedelta(seconds=self._pause_s or (0 if building else _LOOK_EVERY_S))
        report(CIRCUIT + self._name, fault or self._last_setback(now))

    def give_back(self) -> None:
        """Nobody will extend or release it once we have stopped."""
        now = timezone.now()
        self._rows.filter(state__in=Reservation.LIVE).update(state=State.RELEASED, reason="")
        for reservation in self._rows.filter(ended_at=None):
            self._release(reservation, now)

    def _unended(self) -> list[tuple[int, str]]:
        return list(self._rows.filter(ended_at=None).values_list("id", "state"))

    def _follow_demand(self, now: datetime) -> None:
        live = self._rows.filter(state__in=Reservation.LIVE)
        attempts = Attempt.objects.filter(site=self._circuit.site, state=Attempt.State.ACTIVE)
        with locked(f"circuit {self._name}"):
            if attempts.exists() and not live.update(wanted_at=now):
                last = self._rows.last()
                if last and last.state == State.RELEASED:  # By a dispatcher that stopped in mid-shot.
                    Reservation.objects.create(circuit=self._name)
            live.filter(wanted_at__lt=now - self._idle).update(state=State.RELEASED, reason="")

    def _last_setback(self, now: datetime) -> IntershotError | None:
        """A refusal or a failure is an alert until a booking succeeds, or shots stop."""
        last = self._rows.exclude(state__in=(State.REQUESTED, State.BOOKED)).last()
        if last and last.reason and last.wanted_at >= now - self._idle:
            return TransientError(f"{last.reason.rstrip('.')}. Runs go by best effort.")
        return None

    def _tend(self, reservation: Reservation, now: datetime) -> None:
        try:
            if reservation.state == State.REQUESTED:
                self._book(reservation, now)
            if reservation.state in Reservation.LIVE:
                self._watch(reservation, now)
        except (RefusedError, NeedsPersonError) as refusal:
            if reservation.state != State.REQUESTED:
                raise
            self._set(reservation, state=State.REFUSED, reason=str(refusal), wanted_at=timezone.now())
        if reservation.state not in Reservation.LIVE:
            self._release(reservation, now)

    def _book(self, reservation: Reservation, now: datetime) -> None:
        info = self._info(reservation)
        if info is None or info.state == "held":
            connection_id = reservation.connection_id if info else self._oscars.new_id()
            end = now + timedelta(seconds=TERM_S)
            self._set(reservation, connection_id=connection_id, expires_at=end)
            self._oscars.hold(
                connection_id,
                reservation.description,
                self._circuit,
                int(now.timestamp()),
                int(end.timestamp()),
            )
            self._oscars.commit(connection_id)
        self._set(reservation, state=State.BOOKED, reason="")

    def _watch(self, reservation: Reservation, now: datetime) -> None:
        info = self._info(reservation)
        assert reservation.expires_at
        left_s = (reservation.expires_at - now).total_seconds()
        if info and info.state == "up":
            if left_s < TERM_S / 2:
                self._extend(reservation, now)
            if reservation.state != State.UP:
                self._log_in_over_it()
                self._set(reservation, state=State.UP, reason="", up_at=reservation.up_at or now)
        elif info and info.state == "building" and TERM_S - left_s <= self._circuit.build_s:
            if reservation.state == State.UP:
                self._set(reservation, state=State.BOOKED)
        else:
            what = _SETBACKS.get(info.state if info else "", "no longer has")
            reason = f"OSCARS {what} {reservation.connection_id}"
            self._set(reservation, state=State.FAILED, reason=reason, wanted_at=timezone.now())

    def _extend(self, reservation: Reservation, now: datetime) -> None:
        end = now + timedelta(seconds=TERM_S)
        self._oscars.extend(reservation.connection_id, int(end.timestamp()))
        self._set(reservation, expires_at=end)

    def _log_in_over_it(self) -> None:
        """ESnet's word covers only its own routers, not the campuses' VLANs and hosts."""
        if not self._circuit.far.address:
            return
        if self._circuit.site in sick_sites():
            raise TransientError(f"It cannot be tried while {self._circuit.site} is sick.")
        try:
            with Site(self._site, self._circuit.carrying(BEST_EFFORT)) as site:
                site.connect()
        except TransientError as fault:
            cause = f"ESnet has it up, but {self._circuit.far.address} does not answer: {fault}"
            raise NeedsPersonError(cause, "Check the VLAN, the address and the MTU at each end.") from fault

    def _release(self, reservation: Reservation, now: datetime) -> None:
        has_expired = reservation.expires_at and reservation.expires_at < now
        if not has_expired and self._info(reservation):
            self._oscars.release(reservation.connection_id)
            log.info("circuit %s (%s) is given back", self._name, reservation.connection_id)
        self._set(reservation, ended_at=now)

    def _info(self, reservation: Reservation) -> Info | None:
        """OSCARS gives a short id out again once it is free, and lets anyone release anyone's connection."""
        info = self._oscars.info(reservation.connection_id) if reservation.connection_id else None
        return info if info and info.description == reservation.description else None

    def _set(self, reservation: Reservation, **fields: Any) -> None:
        for field, value in fields.items():
            setattr(reservation, field, value)
        reservation.save(update_fields=list(fields))
        if "state" in fields:
            log.info("circuit %s (%s) is %s", self._name, reservation.connection_id, reservation.state)
            wake()
