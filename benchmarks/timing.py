"""How the timing report and export grow from 10,000 to 100,000 runs, in the ledger and in a file."""

import argparse
import json
import os
import time
from collections.abc import Callable
from datetime import date, timedelta
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import django
import pandas as pd
import psutil
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from intershot.facility.model import Facility
from intershot.facility.services import Web
from intershot.local.ports import free_port
from intershot.local.postgres import LocalPostgres
from intershot.simulator.campaign import campaign_rows
from intershot.timing.display.html import report_page
from intershot.timing.files.reading import read_file, records_of
from intershot.timing.files.writing import write_rows
from intershot.timing.records import UTC
from intershot.timing.selection import SHARES, Selection

FACILITY = Facility.model_construct(simulated=True, web=Web())


def cpu_seconds(work: Callable[[], object], repeats: int) -> float:
    """Ours and that of PostgreSQL's process for our connection; the least of some runs."""
    connection.ensure_connection()
    server = psutil.Process(connection.connection.info.backend_pid)
    spent = []
    for _ in range(repeats):
        start = time.process_time() + sum(server.cpu_times()[:2])
        work()
        spent.append(time.process_time() + sum(server.cpu_times()[:2]) - start)
    return min(spent)


def fill_ledger(rows: pd.DataFrame) -> None:
    """As the ledger's own shots, runs, attempts and spans, which cost more to read than imported ones."""
    from intershot.ledger.models import Attempt, Run, Shot, Span

    call_command("flush", interactive=False)
    runs = records_of(rows, UTC).runs
    pulses = runs.groupby("shot")["pulse_at"].first()
    Shot.objects.bulk_create((Shot(number=shot, arming=1, pulse_at=at) for shot, at in pulses.items()), 5000)

    def run_of(row: Any) -> Run:
        shares = {stage: seconds for stage in SHARES if (seconds := getattr(row, f"{stage}_s"))}
        ended_at = row.ready_at + timedelta(seconds=sum(shares.values()))
        return Run(
            id=row.Index + 1, shot_id=row.shot, analysis=row.analysis, number=1, arming=1, origin="shot",
            live=True, state=row.state, ready_at=row.ready_at, ended_at=ended_at, shares=shares,
        )  # fmt: skip

    Run.objects.bulk_create(map(run_of, runs.itertuples()), 5000)
    rows = rows.merge(runs[["shot", "analysis"]].assign(run_id=runs.index + 1))
    rows["attempt_id"] = rows.groupby(["run_id", "attempt"]).ngroup() + 1
    Attempt.objects.bulk_create(
        (
            Attempt(
                id=row.attempt_id, run_id=row.run_id, number=row.attempt, site=row.site, circuit=row.circuit
            )
            for row in rows.drop_duplicates("attempt_id").itertuples()
        ),
        5000,
    )
    spans = rows[rows["stage"] != "orchestration"]
    spans = spans.assign(end=spans["start"] + pd.to_timedelta(spans["seconds"], "s"))
    with connection.cursor() as cursor:
        into = f'COPY {Span._meta.db_table} (attempt_id, stage, start, "end") FROM STDIN (FORMAT csv)'
        with cursor.copy(into) as copy:
            copy.write(spans[["attempt_id", "stage", "start", "end"]].to_csv(index=False, header=False))
        cursor.execute("ANALYZE")
        cursor.execute("SET max_parallel_workers_per_gather = 0")  # Their CPU time would go uncounted.


def measure(runs: int, folder: Path, repeats: int) -> dict[str, float]:
    from intershot.timing.ledger import read_ledger

    rows = campaign_rows(
        range(1, runs // 2 + 1), ["efit01", "transp"], ["near", "far"], 1200, date(2026, 6, 30)
    )
    fill_ledger(rows)
    with (path := folder / "timings.csv").open("wb") as file:
        write_rows(rows, file, "csv")
    work = {
        "report": lambda: report_page(read_ledger(FACILITY).select(), "benchmark", Selection()),
        "export": lambda: write_rows(read_ledger(FACILITY).select(every_kind=True).rows(), BytesIO(), "csv"),
        "file_report": lambda: report_page(read_file(path).select(), "benchmark", Selection()),
    }
    return {name: cpu_seconds(each, repeats) for name, each in work.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--runs", type=int, default=10_000, help="the smaller size; the larger is ten times it"
    )
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    port = free_port()
    os.environ["DJANGO_SETTINGS_MODULE"] = "intershot.ledger.settings"
    settings.DATABASES["default"].update(HOST="127.0.0.1", PORT=port, USER="benchmark", PASSWORD="benchmark")
    django.setup()
    with TemporaryDirectory() as name, LocalPostgres(Path(name), port, "benchmark", "benchmark") as postgres:
        postgres.provide("intershot")
        call_command("migrate", verbosity=0)
        small, large = (measure(times * arguments.runs, Path(name), 2) for times in (1, 10))
        connection.close()
    report = {
        "ratios": {f"{name}_vs_linear": 10 * small[name] / large[name] for name in small},
        "cpu_s": {arguments.runs: small, 10 * arguments.runs: large},
    }
    print(json.dumps(report, indent=None if arguments.json else 2))


if __name__ == "__main__":
    main()
