"""What `doctor` can learn of a circuit without booking it."""

import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from django.db import ProgrammingError

from connectors.errors import NeedsPersonError
from connectors.findings import Finding
from connectors.oscars.api import TERM_S, Oscars, RefusedError
from intershot.facility.model import Facility
from intershot.ledger.health import CIRCUIT
from intershot.ledger.models import Reservation
from intershot.ledger.sync import LEDGER_DOWN


def check_circuit(facility: Facility, name: str, until: datetime) -> Iterator[Finding]:
    circuit, subject = facility.circuits[name], CIRCUIT + name
    if address := circuit.near.address:
        try:
            with socket.socket(socket.AF_INET6 if address.version == 6 else socket.AF_INET) as trial:
                trial.bind((str(address), 0))
        except OSError:
            remedy = f"Give it to this machine's interface on VLAN {circuit.near.vlan}."
            yield Finding(subject, False, f"{address} is not an address of this machine", remedy)
    with Oscars(circuit.oscars) as oscars:
        oscars.new_id()
        if ours := _booked(name):  # It may itself take the bandwidth that we would look for.
            remedy = "Runs go by best effort until that is put right." if ours.reason else ""
            yield Finding(subject, not remedy, ours.reason or f"{ours.connection_id} is {ours.state}", remedy)
            return
        now = int(time.time())
        try:
            oscars.hops(circuit, now, max(int(until.timestamp()), now + TERM_S))
        except RefusedError as refusal:
            raise NeedsPersonError(
                f"{refusal} throughout the run day", "Check the ports, lower rate_mbps, or ask ESnet."
            ) from refusal
    yield Finding(subject, True, f"OSCARS lets us in, and has {circuit.rate_mbps} Mb/s to {circuit.site}")


def _booked(name: str) -> Reservation | None:
    with suppress(*LEDGER_DOWN, ProgrammingError):  # The database's own check tells of that.
        states = (Reservation.State.BOOKED, Reservation.State.UP)
        return Reservation.objects.filter(circuit=name, state__in=states).last()
    return None
