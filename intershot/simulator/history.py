"""Gives the demo's ledger a past: the simulated campaign, and the pilots that it would have held."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from intershot.facility.model import Facility
from intershot.ledger.models import ImportedRun, Lease
from intershot.simulator.campaign import NAME, SHOTS_A_DAY, campaign_rows
from intershot.timing.files.reading import records_of
from intershot.timing.importing import import_records

_DAYS = 20
_NODES = 4


def add_campaign(facility: Facility, before_shot: int) -> None:
    """As imported records, which neither the dashboard nor a forecast takes for this facility's own runs."""
    if ImportedRun.objects.filter(campaign=NAME).exists():
        return
    first = max(before_shot - _DAYS * SHOTS_A_DAY, 1)
    shots, sites = range(first, first + _DAYS * SHOTS_A_DAY), list(facility.sites)
    yesterday = timezone.now().date() - timedelta(days=1)
    rows = campaign_rows(shots, facility.upstream_first, sites, facility.cycle_s, yesterday)
    computing = rows[(rows["stage"] == "compute") & (rows["site"] == sites[0])]
    with transaction.atomic():
        import_records(records_of(rows, facility.web.time_zone), "demo", "the simulated campaign")
        for day, spans in computing.groupby(computing["pulse_at"].dt.date):
            start, end = spans["pulse_at"].min(), spans["start"].max() + timedelta(seconds=facility.cycle_s)
            Lease.objects.create(
                name=f"{NAME}-{day}",
                site=sites[0],
                state=Lease.State.ENDED,
                nodes=_NODES,
                held_s=(end - start).total_seconds(),
                used_s=spans["seconds"].sum(),
                requested_at=start,
                ended_at=end,
            )
