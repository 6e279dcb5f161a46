"""The alerts that stand now. Nothing is stored: an alert lasts as long as its cause."""

from datetime import datetime

from pydantic import BaseModel

from intershot.facility.model import Facility
from intershot.ledger import health
from intershot.ledger.models import Run

# For faults that came without a remedy of their own, by the first word of the part's name.
_REMEDIES = {
    "site": "Check the site and the network to it. Runs use another site meanwhile, if they have one.",
    "mdsplus": "Check the MDSplus server. Runs wait for it, and missed shots are caught up.",
    "airflow": "Check Airflow and its logs. Runs wait for it.",
    "events": "Check the facility file's [events]. Phases are still found by polling.",
}
_ANY_REMEDY = "Run `intershot doctor`, and read the logs in the facility's home."


class Alert(BaseModel):
    part: str
    cause: str
    remedy: str
    since: datetime
    run: int | None = None
    """The id of the run that failed."""


def current_alerts(facility: Facility) -> list[Alert]:
    """One for each cause, under the part that met it first."""
    by_cause: dict[str, Alert] = {}
    for row in sorted(health.alerts(facility), key=lambda row: row.since):
        remedy = row.remedy or _REMEDIES.get(row.part.split()[0], _ANY_REMEDY)
        by_cause.setdefault(row.cause, Alert(part=row.part, cause=row.cause, remedy=remedy, since=row.since))
    failures = [run for run in _failures(facility) if not any(cause in run.reason for cause in by_cause)]
    return [*by_cause.values()] + [
        Alert(
            part=f"runs of {run.analysis}",
            cause=f"Shot {run.shot_id} failed: {run.reason}",
            remedy="Read the run's page, put the cause right and retry it. The next result also clears this.",
            since=run.ended_at or run.created_at,
            run=run.id,
        )
        for run in failures
        if not _failed_upstream(run)
    ]


def _failed_upstream(run: Run) -> bool:
    return Run.objects.filter(
        shot=run.shot_id, analysis__in=run.went_without, state=Run.State.FAILED
    ).exists()


def _failures(facility: Facility) -> list[Run]:
    """Of each analysis, its latest live run to reach a verdict, if that was a failure."""
    judged = Run.objects.filter(live=True, state__in=[*Run.WITH_RESULT, Run.State.FAILED])
    latest = [judged.filter(analysis=name).order_by("id").last() for name in facility.analyses]
    return [run for run in latest if run and run.state == Run.State.FAILED and not _made_good(run)]


def _made_good(run: Run) -> bool:
    again = Run.objects.filter(shot=run.shot_id, analysis=run.analysis, number__gt=run.number)
    return again.filter(state__in=Run.WITH_RESULT).exists()
