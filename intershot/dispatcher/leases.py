"""Keeps a site's pilot allocations: renewed before their wall time ends, and given back when idle."""

import logging
from datetime import timedelta

from django.utils import timezone

from connectors.errors import PermanentError
from intershot.facility.model import Facility
from intershot.ledger.health import report
from intershot.ledger.models import Attempt, Lease, Span
from intershot.ledger.sync import locked
from intershot.sites.site import Site
from intershot.stages.pilots import want_pilot
from intershot.timing.critical_path import covered_s

log = logging.getLogger(__name__)
_RENEW_AT = 0.25
"""The share of a pilot's wall time that is left when its successor is asked for."""


def tend_pilot(facility: Facility, site: Site, lease: Lease) -> None:
    try:
        if not lease.job_id:  # Whoever recorded it may have died before asking.
            site.request_pilot(lease.name)
    except PermanentError as fault:
        report(f"pilots {lease.site}", fault)
        _end(lease)
        return
    report(f"pilots {lease.site}")
    was, pilot = lease.state, site.pilot(lease.name)
    lease.job_id, lease.nodes = pilot.job_id or lease.job_id, pilot.nodes or lease.nodes
    lease.held_s = max(pilot.seconds_held, lease.held_s)
    if pilot.state == "running":
        lease.expires_at = timezone.now() + timedelta(seconds=pilot.seconds_left)
        near_its_end = pilot.seconds_left < _RENEW_AT * (pilot.seconds_held + pilot.seconds_left)
        lease.state = Lease.State.RETIRING if near_its_end else Lease.State.RUNNING
    lease.save(update_fields=["job_id", "nodes", "held_s", "expires_at", "state"])

    # Under this lock no attempt can take the pilot between our finding it idle and giving it back.
    with locked(f"pilots {lease.site}"):
        wanted = _is_wanted(facility, lease)
        if pilot.state == "ended" or not (_is_busy(lease) or (wanted and not _has_successor(lease))):
            site.release_pilot(lease.name)
            _end(lease)
    if wanted and was == Lease.State.RUNNING and lease.state != was:
        want_pilot(lease.site)


def _is_busy(lease: Lease) -> bool:
    return lease.attempts.filter(state=Attempt.State.ACTIVE, step__lt=Attempt.Step.COLLECTED).exists()


def _is_wanted(facility: Facility, lease: Lease) -> bool:
    idle_s = facility.sites[lease.site].pilot_idle_s or 1.5 * facility.cycle_s
    recently = timezone.now() - timedelta(seconds=idle_s)
    coming = Attempt.objects.filter(
        site=lease.site, state=Attempt.State.ACTIVE, launched_at=None, run__live=True
    )
    return coming.exists() or Lease.objects.filter(id=lease.id, wanted_at__gte=recently).exists()


def _has_successor(lease: Lease) -> bool:
    return Lease.objects.filter(site=lease.site, id__gt=lease.id, state=Lease.State.RUNNING).exists()


def _end(lease: Lease) -> None:
    computing = Span.objects.filter(attempt__pilot=lease, stage="compute").values_list("start", "end")
    lease.state, lease.ended_at, lease.used_s = Lease.State.ENDED, timezone.now(), covered_s(computing)
    lease.held_s = max(lease.held_s, lease.used_s)  # A scheduler counts in whole seconds.
    lease.save(update_fields=["state", "ended_at", "used_s", "held_s"])
    log.info(
        "%s on %s has ended: held %.0f s, used %.0f s", lease.name, lease.site, lease.held_s, lease.used_s
    )
