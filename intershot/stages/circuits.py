"""An attempt asks for its site's circuit, and uses it while it is up. No run ever waits for one."""

import logging
from typing import Self

from django.db.models import QuerySet
from django.utils import timezone

from connectors.errors import TransientError
from intershot.ledger.models import Reservation
from intershot.ledger.sync import Topic, Wakeups, locked, wake
from intershot.sites.site import Site
from intershot.stages.faults import SiteError, at_site
from intershot.stages.hold import Hold

log = logging.getLogger(__name__)
State = Reservation.State


def reserve_circuit(hold: Hold) -> None:
    """The dispatcher does the booking. The span lasts until its outcome, or until the run stops waiting."""
    if not (name := hold.facility.circuit_to(hold.attempt.site)):
        return
    began = timezone.now()
    with locked(f"circuit {name}"):
        live = Reservation.objects.filter(circuit=name, state__in=Reservation.LIVE)
        # A refusal stands for all the attempts that were there to get it.
        if not live.update(wanted_at=began) and _outcome(hold, name) == "late":
            Reservation.objects.create(circuit=name)
    with Wakeups(Topic.STATE) as wakeups:
        while _outcome(hold, name) == "late" and not hold.run.ready_at:
            wakeups.wait(1)
            hold.refresh()
    hold.record("circuit", began, hold.run.ready_at or timezone.now())


def usable(name: str) -> QuerySet[Reservation]:
    return Reservation.objects.filter(circuit=name, state=State.UP, expires_at__gt=timezone.now())


def _outcome(hold: Hold, name: str) -> str:
    if usable(name).exists():
        return "up"
    latest = Reservation.objects.filter(circuit=name).order_by("id").last()
    if latest is None or not latest.reason:
        return "late"
    if latest.state not in Reservation.LIVE and latest.wanted_at < hold.attempt.admitted_at:
        return "late"  # That setback was an earlier shot's.
    return "refused" if latest.state == State.REFUSED else "failed"


class Routing:
    """The attempt's site, reached over its circuit whenever that is up.

    A transient fault on the circuit takes the attempt off it for good, so that the next try, which comes at
    once, goes by best effort. Other attempts keep off it too, until the dispatcher has logged in over it.
    """

    def __init__(self, hold: Hold) -> None:
        self._hold = hold
        self._name = hold.facility.circuit_to(hold.attempt.site)
        self._open(self._usable())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, fault: BaseException | None, _trace: object) -> None:
        self.site.close()
        if self._reservation and isinstance(fault, SiteError) and isinstance(fault.fault, TransientError):
            log.warning("%s leaves the circuit %s: %s", self._hold.run, self._name, fault)
            Reservation.objects.filter(id=self._reservation, state=State.UP).update(
                state=State.BOOKED, reason=f"A run lost its connection over it. {fault}"
            )
            wake()
            self._hold.update(circuit="failed")

    def keep_up(self) -> None:
        """With time to spare: log in again if the circuit has come up or gone."""
        if (reservation := self._usable()) != self._reservation:
            self._reconnect(reservation)

    def settle(self) -> Site:
        """With no time to spare: leave a circuit that has gone, and record what carries the job."""
        if not self._name or self._hold.attempt.circuit == "failed":
            return self.site
        if self._reservation and not self._usable():
            self._reconnect(None)
        outcome = _outcome(self._hold, self._name)
        self._hold.update(circuit="up" if self._reservation else "late" if outcome == "up" else outcome)
        return self.site

    def _usable(self) -> int | None:
        if not self._name or self._hold.attempt.circuit == "failed":
            return None
        return usable(self._name).values_list("id", flat=True).first()

    def _open(self, reservation: int | None) -> None:
        route = self._hold.route
        if reservation and self._name:
            route = self._hold.facility.circuits[self._name].carrying(route)
        self._reservation, self.site = reservation, Site(self._hold.site, route)

    def _reconnect(self, reservation: int | None) -> None:
        self.site.close()
        self._open(reservation)
        with at_site(self._hold):
            self.site.connect()
