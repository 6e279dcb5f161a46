"""Asks for a pilot allocation while the plasma is still to come. No run ever waits for one."""

import logging
from datetime import timedelta
from uuid import uuid4

from django.utils import timezone

from connectors.errors import IntershotError
from intershot.ledger.models import Lease, Run
from intershot.ledger.sync import locked, wake
from intershot.sites.site import Site
from intershot.stages.hold import Hold

log = logging.getLogger(__name__)
_USABLE = (Lease.State.QUEUED, Lease.State.RUNNING)
_RUNNING = (Lease.State.RUNNING, Lease.State.RETIRING)


def warm_site(hold: Hold) -> None:
    with Site(hold.site) as site:
        if site.has_pilots:
            try:
                site.request_pilot(want_pilot(hold.attempt.site).name)
            except IntershotError as fault:  # `stage_in` meets the same fault, and deals with it.
                log.warning("%s: no pilot: %s", hold.run, fault)


def want_pilot(site: str) -> Lease:
    """The site's lease, made if it has none. It is recorded before it is requested, so it cannot leak."""
    with locked(f"pilots {site}"):
        usable = Lease.objects.filter(site=site, state__in=_USABLE)
        if not usable.update(wanted_at=timezone.now()):
            Lease.objects.create(site=site, name=f"pilot-{uuid4().hex[:12]}")
            wake()
        return usable.latest("id")


def take_pilot(hold: Hold) -> Lease | None:
    """A running pilot with time enough left for this run, judging by the analysis's last few."""
    earlier = Run.objects.filter(analysis=hold.run.analysis, state__in=Run.WITH_RESULT).order_by("-ended_at")
    longest_s = max(
        (shares.get("compute", 0) for shares in earlier.values_list("shares", flat=True)[:5]), default=0
    )
    needed_until = timezone.now() + timedelta(seconds=1.5 * longest_s)
    with locked(f"pilots {hold.attempt.site}"):
        running = Lease.objects.filter(
            site=hold.attempt.site, state__in=_RUNNING, expires_at__gt=needed_until
        )
        if lease := running.last():
            running.filter(id=lease.id).update(wanted_at=timezone.now())
            hold.update(pilot=lease)
        return lease
