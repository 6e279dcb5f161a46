"""How soon a change in the ledger reaches open screens, and whether pages slow down as the ledger grows.

The real server runs on a real PostgreSQL. The screens are HTTP clients of its stream, not browsers.
"""

import argparse
import asyncio
import json
import os
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import tomli_w
from django.db import connection
from django.db.backends.utils import CursorWrapper
from django.utils import timezone

from intershot.facility.load import PATH_VARIABLE, load_facility
from intershot.facility.model import Facility
from intershot.ledger.database import login, open_ledger
from intershot.ledger.schema import migrate
from intershot.local.ports import free_port
from intershot.local.postgres import embedded_postgres
from intershot.local.web import LocalWeb
from intershot.simulator.control import phase_tables
from intershot.simulator.tokamak.machine import Tokamak
from intershot.timing.critical_path import STAGES

AIM_S = 0.5


def write_facility(folder: Path) -> Path:
    """The demo's analyses. Nothing listens at its MDSplus or its site, and no timed page waits for either."""
    machine = Tokamak()
    machine.install(folder)
    analyses = {name: {"sites": ["site"], **table} for name, table in machine.analyses(folder).items()}
    site = {
        "folder": "/unused",
        "ssh": {"host": "127.0.0.1", "port": free_port(), "user": "nobody", "key": "key"},
        "engines": {table["code"]: {"name": "none", "command": ["false"]} for table in analyses.values()},
    }
    tables = {
        "name": machine.name,
        "home": ".",
        "database": {"port": free_port()},
        "web": {"port": free_port()},
        "mdsplus": {"tree": machine.tree, "servers": {"main": {"address": f"127.0.0.1:{free_port()}"}}},
        "phases": phase_tables(["magnetics", "kinetics"]),
        "sites": {"site": site},
        "analyses": analyses,
    }
    (path := folder / "facility.toml").write_text(tomli_w.dumps(tables))
    return path


def fill(facility: Facility, runs: int) -> None:
    """A shot each cycle up to now, with a run of each analysis. One run in a hundred has failed."""
    from intershot.ledger.models import Audit, Run, Shot
    from intershot.ledger.versions import standing_version

    shots, cycle, now = runs // len(facility.analyses), timedelta(seconds=facility.cycle_s), timezone.now()
    fired = {shot: now - (shots - shot + 0.5) * cycle for shot in range(1, shots + 1)}
    versions = {name: standing_version(name).id for name in facility.analyses}
    Shot.objects.bulk_create(Shot(number=n, arming=1, armed_at=at, pulse_at=at) for n, at in fired.items())
    Audit.objects.bulk_create(
        Audit(who="someone", action="pin", subject=f"shot {n}") for n in range(runs // 10)
    )
    columns = [field.column for field in Run._meta.concrete_fields if not field.primary_key]
    rest = {"number": 1, "arming": 1, "origin": "shot", "live": True, "tree": "TREE"}
    shares = dict.fromkeys(STAGES, 1.0)
    with connection.cursor() as cursor:
        with cursor.copy(f"COPY ledger_run ({', '.join(columns)}) FROM STDIN") as copy:
            row = {column: getattr(Run(shares=shares, **rest), column) for column in columns}
            row |= {key: json.dumps(value) for key, value in row.items() if isinstance(value, dict | list)}
            for shot, at in fired.items():
                times = {"created_at": at, "ready_at": at, "ended_at": at + timedelta(seconds=len(STAGES))}
                row |= {
                    "shot_id": shot,
                    "pulse": shot,
                    "state": "failed" if shot % 100 == 50 else "succeeded",
                }
                for name, version in versions.items():
                    copy.write_row(list((row | times | {"analysis": name, "settings_id": version}).values()))
        _add_attempts(cursor)
        cursor.execute("ANALYZE")


def _add_attempts(cursor: CursorWrapper) -> None:
    from intershot.ledger.models import Attempt

    blank = Attempt(number=1, site="site", state=Attempt.State.PUBLISHED, cleaned=True)
    fields = [field for field in Attempt._meta.concrete_fields if field.name not in ("id", "run")]
    cursor.execute(
        f"INSERT INTO ledger_attempt (run_id, {', '.join(field.column for field in fields)}) "
        f"SELECT id{', %s' * len(fields)} FROM ledger_run",
        [field.get_db_prep_save(getattr(blank, field.attname), connection) for field in fields],
    )
    cursor.execute(
        'INSERT INTO ledger_span (attempt_id, stage, start, "end") '
        "SELECT a.id, s.stage, r.ready_at + (s.n - 1) * interval '1 s', r.ready_at + s.n * interval '1 s' "
        "FROM ledger_attempt a JOIN ledger_run r ON r.id = a.run_id, "
        "unnest(%s::text[]) WITH ORDINALITY s(stage, n)",
        [list(STAGES)],
    )


@contextmanager
def serving(folder: Path, runs: int) -> Iterator[tuple[Facility, httpx.Client]]:
    """A ledger of that size and its web server. Django is left pointing at it."""
    folder.mkdir()
    facility = load_facility(path := write_facility(folder))
    with embedded_postgres(facility):
        open_ledger(facility)
        connection.close()
        connection.settings_dict.update(login(facility))
        from intershot.ledger.versions import adopt_facility_file

        migrate()
        with LocalWeb(facility, {**os.environ, PATH_VARIABLE: str(path)}) as web:
            adopt_facility_file(facility)
            fill(facility, runs)
            web.wait()
            headers = {"Authorization": f"Bearer {web.demo_access()[1]}"}
            with httpx.Client(base_url=facility.web.base_url, headers=headers, timeout=120) as client:
                yield facility, client
        connection.close()


def pages(runs: int) -> dict[str, str]:
    return {
        "control room": "/",
        "runs": "/runs",
        "oldest runs": "/runs?before=60",
        "failed runs": "/runs?state=failed&analysis=transp",
        "run": f"/runs/{runs - 1}",
        "analyses": "/analyses",
        "form": "/analyses/efit01",
        "history": "/analyses/efit01/versions",
        "timing": "/timing",
        "what if": "/timing/what-if",
        "network": "/network",
        "audit": "/audit",
        "api runs": "/api/v1/runs",
        "api shots": "/api/v1/shots",
        "metrics": "/metrics",
    }


def page_seconds(clients: dict[int, httpx.Client], repeats: int) -> dict[int, dict[str, float]]:
    """Each page's median. The sizes take turns, so that other load on the machine falls on both."""
    times: dict[int, dict[str, list[float]]] = {runs: {name: [] for name in pages(runs)} for runs in clients}
    for _ in range(1 + repeats):
        for name in pages(0):
            for runs, client in clients.items():
                response = client.get(pages(runs)[name]).raise_for_status()
                times[runs][name].append(response.elapsed.total_seconds())
    return {
        runs: {name: statistics.median(s[1:]) for name, s in each.items()} for runs, each in times.items()
    }


async def push_seconds(facility: Facility, client: httpx.Client, screens: int, changes: int) -> list[float]:
    """From the start of recording a new shot until the last screen has it."""
    from intershot.ledger.phases import announce

    heard = [asyncio.Queue[tuple[str, float]]() for _ in range(screens)]
    options = {"base_url": client.base_url, "headers": client.headers, "timeout": 120}

    async def watch(http: httpx.AsyncClient, queue: asyncio.Queue[tuple[str, float]]) -> None:
        while True:
            async with http.stream("GET", "/live") as stream:
                async for line in stream.raise_for_status().aiter_lines():
                    if line.startswith('data: {"id": "grid"'):
                        queue.put_nowait((line, time.monotonic()))

    async def all_see(text: str) -> float:
        times = []
        for queue in heard:
            while text not in (news := await queue.get())[0]:
                pass
            times.append(news[1])
        return max(times)

    async with httpx.AsyncClient(**options, limits=httpx.Limits()) as http, asyncio.TaskGroup() as group:
        watchers = [group.create_task(watch(http, queue)) for queue in heard]
        await all_see("")
        seconds = []
        for shot in range(900_001, 900_001 + changes):
            await asyncio.sleep(0.37)  # Out of step with the render that comes each second anyway.
            began = time.monotonic()
            await asyncio.to_thread(announce, facility, shot, "armed", timezone.now(), "benchmark")
            seconds.append(await all_see(f"shot-{shot}") - began)
        for watcher in watchers:
            watcher.cancel()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=1000, help="runs in the small ledger")
    parser.add_argument("--large", type=int, default=100_000, help="runs in the large one")
    parser.add_argument("--screens", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    with (
        TemporaryDirectory() as name,
        serving(Path(name) / "small", given.small) as (_, small),
        serving(Path(name) / "large", given.large) as (facility, large),
    ):
        page_s = page_seconds({given.small: small, given.large: large}, given.repeats)
        push_s = asyncio.run(push_seconds(facility, large, given.screens, 2 * given.repeats))
    small_s, large_s = page_s[given.small], page_s[given.large]
    report = {
        "ratios": {
            "small_vs_large": max(small_s.values()) / max(large_s.values()),
            "push_vs_aim": AIM_S / statistics.median(push_s),
        },
        "least_ratio_of_a_page": min(small_s[page] / large_s[page] for page in small_s),
        "push_s": {"screens": given.screens, "median": statistics.median(push_s), "worst": max(push_s)},
        "page_s": page_s,
    }
    print(json.dumps(report, indent=None if given.json else 2))


if __name__ == "__main__":
    main()
