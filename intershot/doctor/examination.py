"""Runs every check side by side."""

import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from connectors.errors import NeedsPersonError
from connectors.findings import Finding
from intershot.dispatcher.airflow import AirflowApi
from intershot.doctor.circuits import check_circuit
from intershot.doctor.guard import Check, findings_of
from intershot.doctor.inputs import check_inputs
from intershot.facility.load import read_tables
from intershot.facility.model import Facility
from intershot.ledger.health import CIRCUIT, SITE, alerts
from intershot.ledger.models import Event, Pause
from intershot.ledger.schema import refuse_newer_ledger
from intershot.ledger.workers import check_workers
from intershot.mdsplus import Servers
from intershot.network import marks
from intershot.result_trees import try_writing
from intershot.sites.site import Site

_SKEW_S = 5
_SPOOL_MB = 2000


def examine(facility: Facility, file: Path, until: datetime, shot: int | None = None) -> list[Finding]:
    """`until` is when the run day ends; `shot` is the one whose signals to read, by default a recent one."""
    checks: dict[str, Check] = {
        "database": partial(_database, facility),
        "facility file": partial(_in_force, facility, file),
        "airflow": partial(_airflow, facility),
        "spool": partial(_spool, facility),
        **{f"mdsplus {name}": partial(_server, facility, name) for name in facility.mdsplus.servers},
        "signals": partial(check_inputs, facility, shot),
        "result trees": partial(_result_trees, facility),
        **{f"site {name}": partial(_site, facility, name, until) for name in facility.sites},
        **{CIRCUIT + name: partial(check_circuit, facility, name, until) for name in facility.circuits},
    }
    checks |= marks.checks(facility)
    with ThreadPoolExecutor(len(checks)) as pool:
        return [finding for found in pool.map(findings_of, checks, checks.values()) for finding in found]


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


def _in_force(facility: Facility, file: Path) -> Iterator[Finding]:
    """The other checks look at the file as it is now, whereas `intershot up` runs from a copy."""
    copies = [read_tables(copy) for copy in (facility.home / "secrets").glob("running-*.toml")]
    if copies and read_tables(file) not in copies:
        yield Finding("facility file", False, "it has changed since Intershot started", "Restart Intershot.")


def _airflow(facility: Facility) -> Iterator[Finding]:
    with AirflowApi(facility) as airflow:
        airflow.check()
    yield Finding("airflow", True, "its scheduler runs and it has every DAG")


def _spool(facility: Facility) -> Iterator[Finding]:
    folder = next(each for each in (facility.home, *facility.home.parents) if each.exists())
    if not os.access(folder, os.W_OK | os.X_OK):
        remedy = "Run this as the account that runs Intershot, and give that account the facility's home."
        raise NeedsPersonError(f"{folder} cannot be written", remedy)
    free_mb = shutil.disk_usage(folder).free // 10**6
    remedy = "" if free_mb >= _SPOOL_MB else f"Free at least {_SPOOL_MB:,} MB."
    yield Finding("spool", not remedy, f"{free_mb:,} MB free in {facility.home}", remedy)


def _server(facility: Facility, name: str) -> Iterator[Finding]:
    with Servers(facility.mdsplus) as servers, servers.new_thin(name) as second:
        clock = servers[name].server_time()
        if second.shares_process_with(servers[name]):
            raise NeedsPersonError(
                "One process serves all its clients, and can crash when several work at once",
                "Start mdsip for each connection, from xinetd or a systemd socket, without -m or -s.",
            )
    skew_s = abs((clock - timezone.now()).total_seconds()) if clock else 0
    if skew_s > _SKEW_S:
        raise NeedsPersonError(f"Its clock and ours are {skew_s:.0f} s apart", "Run NTP on both machines.")
    yield Finding(f"mdsplus {name}", True, f"answers at {facility.mdsplus.server(name).address}")


def _result_trees(facility: Facility) -> Iterator[Finding]:
    def writable(tree: str) -> Iterator[Finding]:
        try_writing(facility, servers.results, tree)
        yield Finding(f"tree {tree}", True, "its model is there and can be written")

    with Servers(facility.mdsplus) as servers:
        servers.results.connect()
        for tree in dict.fromkeys([*map(facility.result_tree, facility.analyses), facility.index_tree]):
            yield from findings_of(f"tree {tree}", partial(writable, tree))


def _site(facility: Facility, name: str, until: datetime) -> Iterator[Finding]:
    with Site(facility.sites[name]) as site:
        for finding in site.check(until):
            yield Finding(f"site {name}: {finding.subject}", finding.ok, finding.detail, finding.remedy)
