"""The ledger's tables."""

from intershot.ledger.models.circuits import Reservation
from intershot.ledger.models.imported import ImportedRun
from intershot.ledger.models.operations import Audit, Health, Lease, Pause, SettingsVersion
from intershot.ledger.models.probes import Probe
from intershot.ledger.models.runs import Attempt, ResultPulse, Run, RunNumbers, Span
from intershot.ledger.models.shots import Announcement, Event, Shot

__all__ = [
    "Announcement",
    "Attempt",
    "Audit",
    "Event",
    "Health",
    "ImportedRun",
    "Lease",
    "Pause",
    "Probe",
    "Reservation",
    "ResultPulse",
    "Run",
    "RunNumbers",
    "SettingsVersion",
    "Shot",
    "Span",
]
