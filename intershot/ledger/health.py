"""Each part reports how it is doing."""

import logging
from datetime import timedelta

from django.utils import timezone

from connectors.errors import NeedsPersonError
from intershot.facility.model import Facility
from intershot.ledger.models import Health
from intershot.ledger.sync import wake

log = logging.getLogger(__name__)
SITE = "site "
CIRCUIT = "circuit "
_SILENT_S = 30


def report(part: str, fault: Exception | None = None) -> None:
    """Say that `part` is well, or what ails it. Only a change is logged and wakes anyone."""
    if isinstance(fault, NeedsPersonError):
        cause, remedy = fault.cause, fault.remedy
    else:
        cause, remedy = str(fault or ""), ""
    now = timezone.now()
    same_state = (
        Health.objects.filter(part=part, cause__gt="")
        if cause
        else Health.objects.filter(part=part, cause="")
    )
    if same_state.update(cause=cause, remedy=remedy, seen_at=now):
        return
    Health.objects.update_or_create(
        part=part, defaults={"cause": cause, "remedy": remedy, "since": now, "seen_at": now}
    )
    log.log(logging.WARNING if cause else logging.INFO, "%s: %s", part, fault or "well")
    wake()


def sick_sites() -> dict[str, Health]:
    rows = Health.objects.filter(part__startswith=SITE).exclude(cause="")
    return {row.part.removeprefix(SITE): row for row in rows}


def alerts(facility: Facility) -> list[Health]:
    """Every part that is unwell, counting a listener or a dispatcher that has gone silent."""
    rows = {row.part: row for row in Health.objects.order_by("part")}
    heard_since = timezone.now() - timedelta(seconds=_SILENT_S + facility.events.poll_s)
    for part in ("listener", "dispatcher"):
        row = rows.setdefault(part, Health(part=part, seen_at=heard_since))
        if row.seen_at <= heard_since:
            row.cause, row.remedy, row.since = (
                f"The {part} is not running",
                "Start `intershot up`.",
                row.seen_at,
            )
    return [row for row in rows.values() if row.cause]
