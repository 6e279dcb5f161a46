"""`intershot up` and `intershot demo`, which run until they are stopped."""

import logging
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from intershot.cli.common import DEFAULT_FACILITY, FacilityOption, JsonOption, ledger_of, print_json
from intershot.simulator.wan.profiles import PROFILES

if TYPE_CHECKING:
    from intershot.ledger.summaries import RunSummary
    from intershot.simulator.machine import Machine

log = logging.getLogger("intershot")

HomeOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", file_okay=False, help="Keep everything here, not in a temporary folder."),
]


def up(
    parts: Annotated[list[str] | None, typer.Argument(metavar="[PART]...", help="By default, all.")] = None,
    name: Annotated[
        str | None,
        typer.Option(help="This machine's, among those that share a home; by default its host name."),
    ] = None,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Run Intershot for a facility, until SIGTERM or Ctrl-C.

    The parts are database, web, listener, dispatcher, airflow-worker and airflow, which is short for
    airflow-api-server, airflow-dag-processor and airflow-scheduler.
    """
    from intershot.local.system import System

    with until_stopped(), ledger_of(facility_file), System(facility_file, parts or (), name) as system:
        if as_json:
            print_json({"event": "ready", "dashboard": system.facility.web.base_url})
        elif parts:
            print(f"Running for {system.facility.name}: {', '.join(parts)}", flush=True)
        else:
            print(
                f"Intershot is running for {system.facility.name}: {system.facility.web.base_url}", flush=True
            )
        while True:
            system.tend()
            time.sleep(0.5)


def demo(
    home: HomeOption = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The dashboard's; 0 picks a free one.")
    ] = 8050,
    shots: Annotated[int | None, typer.Option(min=0, metavar="N", help="Fire only this many.")] = None,
    cycle: Annotated[float, typer.Option(min=1, metavar="SECONDS", help="From one shot to the next.")] = 60,
    replay: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Load these real k-files as one shot's magnetics.")
    ] = None,
    tables: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The replayed machine's folder, in EFIT's link_efit layout."),
    ] = None,
    campaign: Annotated[
        bool, typer.Option("--campaign", help="Start with a simulated campaign's timings, labelled as such.")
    ] = False,
    wan: Annotated[
        str | None,
        typer.Option(
            metavar="PROFILE", help=f"Put the sites behind an emulated path: {', '.join(PROFILES)}."
        ),
    ] = None,
    exit_after: Annotated[
        bool, typer.Option("--exit", help="Stop once the shots' runs have ended; status 1 if any failed.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Run the whole product on a simulated facility."""
    if (replay is None) != (tables is None):
        raise typer.BadParameter("--replay and --tables go together")
    if exit_after and shots is None and replay is None:
        raise typer.BadParameter("--exit needs --shots")
    if wan is not None and wan not in PROFILES:
        raise typer.BadParameter(f"--wan takes one of {', '.join(PROFILES)}")
    machine = _machine(replay, tables)

    from intershot.local.system import System
    from intershot.simulator.world import World

    with until_stopped(), ExitStack() as stack:
        home = stack.enter_context(home_folder(home))
        world = stack.enter_context(World(machine, home, port, cycle, wan=PROFILES.get(wan or "")))
        system = stack.enter_context(System(world.facility_file))
        dashboard, token = system.web.demo_access()
        from intershot.simulator.demo import Demo

        if campaign:
            from intershot.simulator.history import add_campaign

            add_campaign(system.facility, machine.first_shot)
        shown = Demo(system, machine, partial(_tell, as_json))
        ready = {"dashboard": dashboard, "api_token": token, "mdsplus": world.mdsplus.address}
        if world.wan:
            ready["namespace"] = world.wan.near.path
        if as_json:
            print_json({"event": "ready", **ready, "facility": str(world.facility_file)})
        else:
            print(f"\n  Dashboard      {dashboard}\n  API token      {token}")
            print(f"  MDSplus        {world.mdsplus.address} ({world.mdsplus.kind})")
            if world.wan:
                print(f"  To reach sites nsenter --net={world.wan.near.path} intershot ...")
            print(f"  Facility file  {world.facility_file}\n", flush=True)
        shown.fire_shots(shots)
        if not exit_after:
            shown.idle(float("inf"))
        shown.finish()
        raise typer.Exit(1 if shown.any_failed else 0)


def _machine(replay: Path | None, tables: Path | None) -> "Machine":
    if replay and tables:
        from intershot.simulator.replay import Replay

        return Replay(replay.absolute(), tables.absolute())
    from intershot.simulator.tokamak.machine import Tokamak

    return Tokamak()


def _tell(as_json: bool, run: "RunSummary") -> None:
    if as_json:
        print_json({"event": "run", **run.model_dump(mode="json")})
        return
    line = f"shot {run.shot}  {run.analysis}: {run.state}"
    if run.pulse and run.turnaround_s is not None:
        line += (
            f" in {run.turnaround_s:.1f} s ({run.overhead_s:.2f} s overhead), {run.tree} pulse {run.pulse}"
        )
    print(f"{line}. {run.reason}".strip(), flush=True)


@contextmanager
def home_folder(chosen: Path | None) -> Iterator[Path]:
    with nullcontext(chosen) if chosen else TemporaryDirectory(prefix="intershot-") as folder:
        yield Path(folder).resolve()


@contextmanager
def until_stopped() -> Iterator[None]:
    """SIGTERM, SIGHUP and Ctrl-C unwind the block, and no process that it started is left."""
    from intershot.local.process import adopt_orphans, kill_descendants

    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def stop(*_: object) -> None:
        for number in stops:
            signal.signal(number, signal.SIG_IGN)  # A second one must not cut the unwinding short.
        log.info("stopping")
        raise KeyboardInterrupt

    for number in stops:
        signal.signal(number, stop)
    logging.basicConfig(stream=sys.stderr, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    log.setLevel(logging.INFO)
    adopt_orphans()
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        kill_descendants()
