"""Publishes the spooled result. It starts beside `follow`, so that it is connected when the result comes."""

import json
from datetime import datetime
from functools import partial

from django.utils import timezone

from codes.protocol import Result
from connectors.errors import PermanentError
from connectors.mdsplus.connection import Connection
from connectors.mdsplus.flushing import flush
from connectors.mdsplus.results import point_to, publish
from intershot.ledger.health import report
from intershot.ledger.models import Attempt, Run, RunNumbers
from intershot.ledger.runs import end_attempt, end_run, results
from intershot.ledger.sync import Topic, Wakeups, locked
from intershot.mdsplus import Servers
from intershot.stages.faults import AttemptLostError, patiently
from intershot.stages.hold import Hold
from intershot.stages.pulses import own_pulse, owner_of


def write_back(hold: Hold) -> None:
    with Servers(hold.facility.mdsplus, hold.route) as servers:
        patiently(hold, servers.results.warm_up)
        with Wakeups(Topic.STATE) as wakeups:
            hold.refresh()
            while hold.attempt.step < Attempt.Step.COLLECTED:
                wakeups.wait(1)
                hold.refresh()
        began = timezone.now()
        result = hold.spool.result.load()
        if result is None:
            lost = PermanentError if hold.run.publisher_id else AttemptLostError
            raise lost(f"{hold.spool.result.path} is gone: it has expired, or the workers share no spool.")
        _win(hold)
        patiently(hold, partial(_publish, hold, servers.results, result, began))
    report(f"analysis {hold.run.analysis}")


def _win(hold: Hold) -> None:
    """Claim the run's result. The claim never moves, and a rival that is still racing is called off."""
    with hold.fenced() as run:
        Run.objects.filter(id=run.id, publisher=None).update(publisher=hold.attempt)
        for rival in run.attempts.filter(state=Attempt.State.ACTIVE).exclude(id=hold.attempt.id):
            end_attempt(rival, Attempt.State.CANCELLED, f"{hold.attempt.site} was first.")


def _publish(hold: Hold, mdsplus: Connection, result: Result, began: datetime) -> None:
    facility, run = hold.facility, hold.run
    shortfalls = [f"It went without {name}, which had not come." for name in run.went_without] + [
        *result.shortfalls
    ]
    state = Run.State.DEGRADED if shortfalls else Run.State.SUCCEEDED

    # One writer for each shot's pointers: a stale copy of this task, or an older run, cannot cross us.
    with locked(f"results of {run.shot_id} {run.analysis}"):
        hold.refresh()
        pulse = own_pulse(hold, mdsplus, result.nodes)
        publish(
            mdsplus,
            run.tree,
            pulse,
            owner_of(run),
            result.nodes,
            _provenance(hold, result, state, shortfalls),
        )
        if not results(facility, run.shot_id, run.analysis).filter(number__gt=run.number).exists():
            with locked(f"index {run.shot_id}"):
                point_to(mdsplus, facility.index_tree, run.shot_id, run.analysis, run.tree, pulse)
        readable_at = timezone.now()
        if event := facility.result_event(run.analysis):
            mdsplus.set_event(event, run.shot_id)
        # Once the ledger has the run as ended, nobody would write the marker or the pointer again.
        flush(mdsplus, run.tree, pulse)
        flush(mdsplus, facility.index_tree, run.shot_id)

        with hold.fenced() as run:
            hold.record("write_back", began, readable_at)
            run.engine, run.engine_version, run.quality = result.engine, result.engine_version, result.quality
            end_attempt(hold.attempt, Attempt.State.PUBLISHED)
            end_run(run, state, " ".join(shortfalls), readable_at)


def _provenance(hold: Hold, result: Result, state: Run.State, shortfalls: list[str]) -> dict[str, str]:
    run = hold.run
    assert run.settings
    numbers = (
        RunNumbers.objects.filter(run=run).order_by("start").last() if hold.code.has_run_numbers else None
    )
    return {
        **({"RUN_NUMBERS": f"{numbers.start} {numbers.stop}"} if numbers else {}),
        "SHOT": str(run.shot_id),
        "ANALYSIS": run.analysis,
        "RUN": str(run.number),
        "CODE": hold.analysis.code,
        "ENGINE": result.engine,
        "VERSION": result.engine_version,
        "SITE": hold.attempt.site,
        "STATE": str(state),
        "SHORTFALLS": "\n".join(shortfalls),
        "SETTINGS": json.dumps({"version": run.settings.number, "values": run.settings.values}),
    }
