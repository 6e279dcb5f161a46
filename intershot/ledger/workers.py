"""Whether each of Airflow's workers has the spool that we have.

A worker leaves the time both in the spool and in the ledger. Whoever finds only the second has another spool.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

from django.utils import timezone

from connectors.findings import Finding
from intershot.facility.model import Facility
from intershot.ledger.models import Health

WORKER = "worker "
REMEMBERED = timedelta(days=1)
_LAG_S = 120  # NFS shows another machine's change up to a minute late.


def sign_in(facility: Facility, name: str) -> None:
    mark = _mark(facility, name)
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.touch()
    # The file server's clock dates both, so that the workers' clocks do not matter.
    written = datetime.fromtimestamp(mark.stat().st_mtime, UTC)
    Health.objects.update_or_create(part=WORKER + name, defaults={"seen_at": written})


def check_workers(facility: Facility) -> Iterator[Finding]:
    rows = Health.objects.filter(part__startswith=WORKER, seen_at__gte=timezone.now() - REMEMBERED)
    if not rows and facility.airflow.redis:
        yield Finding(
            "workers", False, "none has run in the last day", "Start `intershot up airflow-worker`."
        )
    for row in rows.order_by("part"):
        mark, when = _mark(facility, row.part.removeprefix(WORKER)), f"{row.seen_at:%Y-%m-%d %H:%M} UTC"
        if mark.exists() and mark.stat().st_mtime > row.seen_at.timestamp() - _LAG_S:
            yield Finding(row.part, True, f"shared this spool at {when}")
        else:
            remedy = f"Mount the same {facility.home} on every machine."
            yield Finding(row.part, False, f"what it wrote to its spool at {when} is not in this one", remedy)


def forget_old_workers(facility: Facility) -> None:
    for row in Health.objects.filter(part__startswith=WORKER, seen_at__lt=timezone.now() - REMEMBERED):
        _mark(facility, row.part.removeprefix(WORKER)).unlink(missing_ok=True)
        row.delete()


def _mark(facility: Facility, name: str) -> Path:
    return facility.home / "spool" / ".workers" / quote(name, safe="")
