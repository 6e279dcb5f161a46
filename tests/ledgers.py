"""Shorthand for putting the ledger into a state."""

from datetime import timedelta

from django.utils import timezone

from intershot.ledger.models import Attempt, Run
from intershot.ledger.phases import announce
from intershot.ledger.runs import end_attempt, end_run, locked_run
from intershot.ledger.versions import adopt_facility_file
from tests.facilities import make_facility


def started(folder, *changes):
    """A facility whose first settings are in the ledger, as `intershot up` leaves it."""
    facility = make_facility(folder, *changes)
    adopt_facility_file(facility)
    return facility


def hear(facility, shot, *phases, ago_s=0):
    at = timezone.now() - timedelta(seconds=ago_s)
    return [announce(facility, shot, phase, at, "udp") for phase in phases]


def run_of(shot, analysis="first", number=None):
    runs = Run.objects.filter(shot=shot, analysis=analysis).order_by("number")
    return runs.get(number=number) if number else runs.last()


def finish(run, state=Run.State.SUCCEEDED, reason="", **fields):
    with locked_run(run.id) as run:
        for name, value in fields.items():
            setattr(run, name, value)
        for attempt in run.attempts.filter(state=Attempt.State.ACTIVE)[
            : 1 if state in Run.WITH_RESULT else 0
        ]:
            end_attempt(attempt, Attempt.State.PUBLISHED)
        end_run(run, state, reason)


def age(run, seconds):
    Run.objects.filter(id=run.id).update(created_at=timezone.now() - timedelta(seconds=seconds))
