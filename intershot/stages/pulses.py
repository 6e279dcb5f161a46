"""Finds the pulse that a run's result goes to, and the run numbers of codes that have them."""

import logging
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Max

from connectors.errors import NeedsPersonError
from connectors.mdsplus.connection import Connection
from connectors.mdsplus.results import claim
from connectors.mdsplus.trees import DamagedError
from intershot.ledger.models import ResultPulse, Run, RunNumbers
from intershot.ledger.sync import locked
from intershot.stages.hold import Hold

log = logging.getLogger(__name__)


def owner_of(run: Run) -> str:
    return f"intershot {run} ({run.uuid})"


def own_pulse(hold: Hold, mdsplus: Connection, paths: Iterable[str]) -> int:
    """The run's pulse, created and marked as ours.

    One that has another's data at `paths`, or that is damaged, is left as it is and passed over.
    """
    run, paths = hold.run, list(paths)
    with locked(f"tree {run.tree}"):
        while True:
            row = ResultPulse.objects.filter(run=run).first()
            row = row or ResultPulse.objects.create(tree=run.tree, pulse=_next_free(hold), run=run)
            try:
                if claim(mdsplus, run.tree, row.pulse, owner_of(run), paths):
                    Run.objects.filter(id=run.id).update(pulse=row.pulse)
                    return row.pulse
            except DamagedError as damage:
                log.warning("%s takes another pulse: %s", run, damage.cause)
            ResultPulse.objects.filter(id=row.id).update(run=None)


def _next_free(hold: Hold) -> int:
    taken = ResultPulse.objects.filter(tree=hold.run.tree)
    if not hold.code.has_run_numbers and not taken.filter(pulse=hold.run.shot_id).exists():
        return hold.run.shot_id
    first, last = hold.facility.mdsplus.pulse_range
    highest: int | None = taken.filter(pulse__range=(first, last)).aggregate(pulse=Max("pulse"))["pulse"]
    if highest == last:
        raise NeedsPersonError(
            f"{hold.run.tree} has used every pulse up to {last}", "Move mdsplus.pulse_range."
        )
    return highest + 1 if highest else first


def take_numbers(run: Run, code: str, count: int) -> range:
    """Every attempt of a run gets the same numbers."""
    with locked(f"numbers {code} {run.shot_id}"), transaction.atomic():
        series = RunNumbers.objects.filter(run__shot=run.shot_id, code=code)
        row = series.filter(run=run).order_by("start").last()
        if row is None or row.stop - row.start < count:
            start = series.aggregate(stop=Max("stop"))["stop"] or 1
            row = RunNumbers.objects.create(run=run, code=code, start=start, stop=start + count)
    return range(row.start, row.start + count)
