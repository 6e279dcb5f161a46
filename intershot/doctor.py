"""The check before a run day. It finds every fault in one go, and gives each its remedy."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial

from django.db import ProgrammingError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from connectors.errors import IntershotError, NeedsPersonError
from connectors.findings import Finding
from connectors.signals import Missing
from intershot.dispatcher.airflow import AirflowApi
from intershot.dispatcher.circuit_check import check_circuit
from intershot.facility.model import Facility
from intershot.ledger.health import CIRCUIT, SITE, alerts
from intershot.ledger.models import Event, Pause, Run
from intershot.ledger.schema import refuse_newer_ledger
from intershot.ledger.sync import LEDGER_DOWN
from intershot.ledger.versions import checked_settings, standing_version
from intershot.ledger.workers import check_workers
from intershot.mdsplus import Servers
from intershot.network import marks
from intershot.result_trees import try_writing
from intershot.sites.site import Site
from intershot.stages.fetch import fetch

Check = Callable[[], Iterator[Finding]]
_SKEW_S = 5
_SPOOL_MB = 2000
_SHOTS_BACK = 20
_START = "Start `intershot up`, or check the facility file's [{}] table."


def examine(facility: Facility, until: datetime, shot: int | None = None) -> list[Finding]:
    """`until` is when the run day ends; `shot` is the one whose signals to read, by default a recent one."""
    checks: dict[str, Check] = {
        "database": partial(_database, facility),
        "airflow": partial(_airflow, facility),
        "spool": partial(_spool, facility),
        **{f"mdsplus {name}": partial(_server, facility, name) for name in facility.mdsplus.servers},
        "signals": partial(_signals, facility, shot),
        "result trees": partial(_result_trees, facility),
        **{f"site {name}": partial(_site, facility, name, until) for name in facility.sites},
        **{CIRCUIT + name: partial(check_circuit, facility, name, until) for name in facility.circuits},
    }
    checks |= marks.checks(facility)
    with ThreadPoolExecutor(len(checks)) as pool:
        return [finding for found in pool.map(_run, checks, checks.values()) for finding in found]


def _run(subject: str, check: Check) -> list[Finding]:
    findings: list[Finding] = []
    try:
        findings.extend(check())
    except NeedsPersonError as fault:
        findings.append(Finding(subject, False, fault.cause, fault.remedy))
    except (IntershotError, *LEDGER_DOWN) as fault:
        remedy = _START.format(subject) if subject in ("database", "airflow") else _SERVER_REMEDY
        findings.append(Finding(subject, False, str(fault).splitlines()[0], remedy))
    finally:
        connection.close()
    return findings


_SERVER_REMEDY = "Check that the server is up, and what the facility file says of it."


def _database(facility: Facility) -> Iterator[Finding]:
    refuse_newer_ledger()
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise NeedsPersonError(
            "The ledger's tables are absent or old", "Start `intershot up`, which makes them."
        )
    yield Finding("database", True, "the ledger is up to date")
    yield from check_workers(facility)
    # Sites, circuits, servers and Airflow are examined afresh below.
    faults = [
        row for row in alerts(facility) if not row.part.startswith((SITE, CIRCUIT, "mdsplus ", "airflow"))
    ]
    for row in faults:
        yield Finding(row.part, False, row.cause, row.remedy or f"See the logs in {facility.home / 'logs'}.")
    if not any(row.part.startswith(("listener", "events")) for row in faults):
        last = Event.objects.order_by("received_at").last()
        heard = (
            f"the last was {last.name} at {last.received_at:%Y-%m-%d %H:%M} UTC"
            if last
            else "none has come yet"
        )
        yield Finding("events", True, f"the listener is listening; {heard}")
    for pause in Pause.objects.filter(analysis__in=list(facility.analyses)):
        yield Finding(
            pause.analysis, False, f"paused by {pause.by}", f"Run `intershot resume {pause.analysis}`."
        )


def _airflow(facility: Facility) -> Iterator[Finding]:
    with AirflowApi(facility) as airflow:
        airflow.check()
    yield Finding("airflow", True, "its scheduler runs and it has every DAG")


def _spool(facility: Facility) -> Iterator[Finding]:
    folder = next(each for each in (facility.home, *facility.home.parents) if each.exists())
    free_mb = shutil.disk_usage(folder).free // 10**6
    remedy = "" if free_mb >= _SPOOL_MB else f"Free at least {_SPOOL_MB:,} MB."
    yield Finding("spool", not remedy, f"{free_mb:,} MB free in {facility.home}", remedy)


def _server(facility: Facility, name: str) -> Iterator[Finding]:
    with Servers(facility.mdsplus) as servers:
        clock = servers[name].server_time()
    skew_s = abs((clock - timezone.now()).total_seconds()) if clock else 0
    if skew_s > _SKEW_S:
        raise NeedsPersonError(f"Its clock and ours are {skew_s:.0f} s apart", "Run NTP on both machines.")
    yield Finding(f"mdsplus {name}", True, f"answers at {facility.mdsplus.server(name).address}")


def _signals(facility: Facility, shot: int | None) -> Iterator[Finding]:
    with Servers(facility.mdsplus) as servers:
        shot = shot or _recent_shot(facility, servers)
        for name, phase in facility.phases.items():
            if phase.ready:
                yield from _run(f"phase {name}", partial(_phase, facility, servers, name, shot))
        for name in facility.analyses:
            yield from _run(f"signals of {name}", partial(_inputs, facility, servers, name, shot))


def _recent_shot(facility: Facility, servers: Servers) -> int:
    """The newest that has all its data, or failing that the most."""
    tree = facility.mdsplus.tree
    current = servers[None].current_shot(tree)
    if current is None:
        raise NeedsPersonError(
            f"The tree {tree} has no current shot", "Check mdsplus.tree, or name one by --shot."
        )
    data = [phase for phase in facility.phases.values() if phase.kind == "data"]
    counts: dict[int, int] = {}
    for shot in range(current, max(current - _SHOTS_BACK, 0), -1):
        counts[shot] = sum(
            servers[each.server].is_true(each.tree or tree, shot, each.ready or "") for each in data
        )
        if counts[shot] == len(data):
            break
    return max(counts, key=counts.__getitem__)


def _phase(facility: Facility, servers: Servers, name: str, shot: int) -> Iterator[Finding]:
    phase = facility.phases[name]
    true = servers[phase.server].is_true(phase.tree or facility.mdsplus.tree, shot, phase.ready or "")
    if not true and phase.kind != "abort":
        raise NeedsPersonError(f"`ready` is not true on shot {shot}", f"Correct phases.{name}.ready.")
    yield Finding(f"phase {name}", True, f"`ready` is {str(true).lower()} on shot {shot}")


def _inputs(facility: Facility, servers: Servers, name: str, shot: int) -> Iterator[Finding]:
    try:
        values = standing_version(name).values
        done = Run.objects.filter(shot=shot, state__in=Run.WITH_RESULT).order_by("number")
        upstream = {run.analysis: run for run in done}
    except (IntershotError, *LEDGER_DOWN, ProgrammingError):  # The database's own check tells of that.
        values, upstream = facility.analyses[name].settings, {}
    sources = facility.analyses[name].bound_code.sources(checked_settings(facility, name, values))
    sources = {key: each for key, each in sources.items() if each.analysis in (None, *upstream)}
    signals = fetch(facility, servers.read, shot, sources, upstream)
    lacking = {key: signal for key, signal in signals.items() if isinstance(signal, Missing)}
    required = [key for key in lacking if not sources[key].optional]
    for key in required:
        detail = f"{key} ({sources[key].expression}) on shot {shot}: {lacking[key].reason}"
        yield Finding(f"signals of {name}", False, detail, f"Correct its source in analyses.{name}.setup.")
    if not required:
        without = f"; it would go without {', '.join(lacking)}" if lacking else ""
        yield Finding(
            f"signals of {name}", True, f"{len(signals) - len(lacking)} read on shot {shot}{without}"
        )


def _result_trees(facility: Facility) -> Iterator[Finding]:
    def writable(tree: str) -> Iterator[Finding]:
        try_writing(facility, servers.results, tree)
        yield Finding(f"tree {tree}", True, "its model is there and can be written")

    with Servers(facility.mdsplus) as servers:
        servers.results.connect()
        for tree in dict.fromkeys([*map(facility.result_tree, facility.analyses), facility.index_tree]):
            yield from _run(f"tree {tree}", partial(writable, tree))


def _site(facility: Facility, name: str, until: datetime) -> Iterator[Finding]:
    with Site(facility.sites[name]) as site:
        for finding in site.check():
            yield Finding(f"site {name}: {finding.subject}", finding.ok, finding.detail, finding.remedy)
        if expiry := site.credentials_expire():
            remedy = (
                ""
                if expiry >= until
                else f"Renew them: the run day ends {until.astimezone():%Y-%m-%d %H:%M}."
            )
            detail = f"valid until {expiry.astimezone():%Y-%m-%d %H:%M %Z}"
            yield Finding(f"site {name}: credentials", not remedy, detail, remedy)
