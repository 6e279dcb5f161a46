"""Tells a restored ledger of the results that were published after its backup.

Without this it would analyse those shots again, use their run numbers again, and let a run that was open at
the backup point the index tree back from a newer result.
"""

import json
import re
from collections.abc import Iterator
from uuid import UUID

from django.db.models import Max

from connectors.mdsplus.connection import Connection
from connectors.mdsplus.results import is_complete, read_owner, read_provenance
from intershot.facility.model import Facility
from intershot.ledger.models import ResultPulse, Run, RunNumbers, Shot
from intershot.ledger.runs import add_run, end_run, locked_run, locked_shot
from intershot.ledger.versions import add_version
from intershot.mdsplus import Servers

SHOTS_EACH_END = 1000
"""Shot numbers that hold a date leave gaps too wide to search, so only this many are tried at each end."""
_GAP = 100  # A pulse is reserved before it is created, so some never are.
_OURS = re.compile(r"intershot .* \(([0-9a-f-]{36})\)")


def adopt_results(facility: Facility) -> list[Run]:
    """It only reads MDSplus, and can be repeated. Nothing else may be using the ledger."""
    adopted: list[Run | None] = []
    trees = list(dict.fromkeys(map(facility.result_tree, facility.analyses)))
    with Servers(facility.mdsplus) as servers:
        mdsplus = servers.results
        shots = _likely_shots(servers[None].current_shot(facility.mdsplus.tree))
        for tree in trees:
            adopted += [_adopt(facility, mdsplus, tree, each) for each in _in_range(facility, mdsplus, tree)]
        shots |= {run.shot_id for run in adopted if run}
        for tree in trees:
            rows = ResultPulse.objects.filter(tree=tree)
            unfinished = rows.exclude(run=None).exclude(run__state__in=Run.WITH_RESULT)
            pulses = shots - set(rows.values_list("pulse", flat=True))
            pulses |= set(unfinished.values_list("pulse", flat=True))
            present = [pulse for pulse in sorted(pulses) if mdsplus.exists(tree, pulse)]
            adopted += [_adopt(facility, mdsplus, tree, pulse) for pulse in present]
    return [run for run in adopted if run]


def _likely_shots(current: int | None) -> set[int]:
    last = Shot.objects.filter(number__lte=current or 0).aggregate(last=Max("number"))["last"] or 0
    since = range(last + 1, (current or 0) + 1)
    lacking = Run.objects.exclude(state__in=(*Run.WITH_RESULT, Run.State.SKIPPED))
    return {*since[:SHOTS_EACH_END], *since[-SHOTS_EACH_END:], *lacking.values_list("shot", flat=True)}


def _in_range(facility: Facility, mdsplus: Connection, tree: str) -> Iterator[int]:
    """The pulses of the range past the ledger's highest, leaving out the last, which is the doctor's."""
    first, last = facility.mdsplus.pulse_range
    known = ResultPulse.objects.filter(tree=tree, pulse__range=(first, last))
    found = known.aggregate(pulse=Max("pulse"))["pulse"] or first - 1
    for pulse in range(found + 1, last):
        if mdsplus.exists(tree, pulse):
            yield (found := pulse)
        elif pulse - found >= _GAP:
            return


def _adopt(facility: Facility, mdsplus: Connection, tree: str, pulse: int) -> Run | None:
    ours = _OURS.fullmatch(read_owner(mdsplus, tree, pulse) or "")
    if not (ours and is_complete(mdsplus, tree, pulse)):
        return None  # Whoever comes to such a pulse sees its owner, and resumes there or passes it over.
    uuid, facts = UUID(ours[1]), read_provenance(mdsplus, tree, pulse)
    if facts["ANALYSIS"] not in facility.analyses:
        return None
    with locked_shot(facility, int(facts["SHOT"])) as shot:
        if not shot.arming:  # Polling then leaves it alone.
            Shot.objects.filter(number=shot.number).update(historic=True)
        known = shot.runs.filter(uuid=uuid).first() or _recreate(facility, shot, uuid, facts)
        with locked_run(known.id) as run:
            if run.state in Run.WITH_RESULT:
                return None
            ResultPulse.objects.filter(run=run).update(run=None)
            ResultPulse.objects.update_or_create(tree=tree, pulse=pulse, defaults={"run": run})
            if facts["RUN_NUMBERS"]:
                start, stop = map(int, facts["RUN_NUMBERS"].split())
                RunNumbers.objects.get_or_create(run=run, code=facts["CODE"], start=start, stop=stop)
            run.pulse, run.engine, run.engine_version = pulse, facts["ENGINE"], facts["VERSION"]
            run.ready_at, run.went_without = None, []  # Its times went with the ledger that had them.
            values = json.loads(facts["SETTINGS"])["values"]
            run.settings = run.settings or add_version(
                run.analysis, values, [facts["SITE"]], "restore", standing=False
            )
            reason = " ".join([*facts["SHORTFALLS"].splitlines(), "It was found in MDSplus after a restore."])
            end_run(run, Run.State(facts["STATE"]), reason)
            return run


def _recreate(facility: Facility, shot: Shot, uuid: UUID, facts: dict[str, str]) -> Run:
    run = add_run(facility, shot, facts["ANALYSIS"], Run.Origin.REQUEST)
    if not shot.runs.filter(analysis=run.analysis, number=int(facts["RUN"])).exists():
        run.number = int(facts["RUN"])
    run.uuid = uuid
    run.save()
    return run
