"""Removes what an attempt left on its site."""

import logging

from connectors.errors import IntershotError
from intershot.facility.model import Facility
from intershot.ledger.models import Attempt
from intershot.sites.site import Site

log = logging.getLogger(__name__)


def release(facility: Facility, attempt_id: int) -> None:
    attempt = Attempt.objects.select_related("run").get(id=attempt_id)
    if attempt.state == Attempt.State.ACTIVE:
        return  # Its DAG run has died, and the next one will want the job.
    try:
        with Site(facility.sites[attempt.site]) as site:
            clean_up(site, attempt)
    except IntershotError as fault:
        log.warning(
            "%s stays on %s until the dispatcher can reach it: %s", attempt.job_name, attempt.site, fault
        )


def clean_up(site: Site, attempt: Attempt) -> None:
    if attempt.step < Attempt.Step.COLLECTED:
        site.cancel(attempt.job_name)
    site.remove(attempt.job_name)
    Attempt.objects.filter(id=attempt.id).update(cleaned=True)
