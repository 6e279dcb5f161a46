"""Receives MDSplus events and stores them. It never waits on a server, so that none is missed or misdated."""

import logging
import time
from collections.abc import Callable
from select import select
from threading import Event as Flag

from django.utils import timezone

from connectors.mdsplus.events import Heard, TcpEvents, UdpEvents
from intershot.facility.model import Facility
from intershot.ledger.health import report
from intershot.ledger.models import Event

log = logging.getLogger(__name__)

Channel = UdpEvents | TcpEvents
MAX_EVENTS_A_SECOND = 50
"""Past this rate events are dropped; polling still finds every phase."""
_RESUBSCRIBE_S = 600  # mdsip has no keepalive, so a subscription can die unnoticed.


def channels(facility: Facility) -> dict[str, Callable[[], Channel]]:
    """How to open each way of hearing events, by its name."""
    events = facility.events
    names = sorted({phase.event for phase in facility.phases.values() if phase.event})

    def tcp(name: str) -> Callable[[], Channel]:
        server = facility.mdsplus.server(name)
        return lambda: TcpEvents(server.address, names, server.timeout_s, server.user)

    ways = {f"tcp {server}": tcp(server) for server in events.tcp}
    if events.udp:
        ways["udp"] = lambda: UdpEvents(names, events.udp_address, events.udp_port, events.udp_interface)
    return ways if names else {}


def receive(source: str, open_channel: Callable[[], Channel], heard: Flag, stop: Flag) -> None:
    """Store what one channel brings, and set `heard` each time, until it breaks or is due to be renewed."""
    with open_channel() as channel:
        report(f"events {source}")
        heard.set()  # Events may have been lost while the channel was closed.
        renew_at = time.monotonic() + (_RESUBSCRIBE_S if isinstance(channel, TcpEvents) else float("inf"))
        second, count = 0, 0
        while not stop.is_set() and time.monotonic() < renew_at:
            if not select([channel], [], [], 0.5)[0]:
                continue
            for event in channel.receive():
                now = int(time.monotonic())
                second, count = now, count + 1 if now == second else 1
                if count <= MAX_EVENTS_A_SECOND:
                    store(event, source)
                    heard.set()
                elif count == MAX_EVENTS_A_SECOND + 1:
                    log.warning("more than %d events in a second by %s; dropping the rest", count - 1, source)


def store(event: Heard, source: str) -> Event:
    return Event.objects.create(
        name=event.name,
        source=source,
        payload=event.payload,
        shots=list(event.shots),
        received_at=timezone.now(),
    )
