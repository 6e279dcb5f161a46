"""The commands that start, show and steer runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from connectors.errors import PermanentError
from intershot.cli.common import (
    DEFAULT_FACILITY,
    FacilityOption,
    JsonOption,
    ledger_of,
    print_json,
    print_table,
    who,
)
from intershot.shot_lists import parse_shots

if TYPE_CHECKING:
    from django.db.models import QuerySet

    from intershot.facility.model import Facility
    from intershot.ledger.models import Run

SHOTS_HELP = "Shots and ranges, such as 186610 186612-186620."
Shots = Annotated[list[str], typer.Argument(metavar="SHOTS", help=SHOTS_HELP)]
Analyses = Annotated[
    list[str] | None,
    typer.Option("--analysis", "-a", metavar="NAME", help="Only this analysis; may be repeated."),
]
AnalysisArguments = Annotated[list[str] | None, typer.Argument(metavar="[ANALYSES]", help="By default all.")]


def run(
    shots: Shots,
    analyses: Analyses = None,
    settings: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A TOML file of settings to change, for these runs alone."),
    ] = None,
    wait: Annotated[bool, typer.Option(help="Wait for the runs to end; status 1 if any failed.")] = False,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Analyse past shots. Earlier results are kept: a re-run gets a pulse of its own."""
    numbers = parse_shots(" ".join(shots))
    with ledger_of(facility_file) as facility:
        from intershot.facility.load import read_tables
        from intershot.ledger.actions import request_runs
        from intershot.ledger.models import Run
        from intershot.ledger.sync import Topic, Wakeups
        from intershot.mdsplus import shots_present

        present = shots_present(facility.mdsplus, numbers)
        if absent := len(numbers) - len(present):
            typer.echo(f"Leaving out {absent} of those shots, which MDSplus does not have.", err=True)
        made = request_runs(
            facility, present, analyses or [], who(), read_tables(settings) if settings else None
        )
        runs = Run.objects.filter(id__in=[run.id for run in made])
        if wait:
            with Wakeups(Topic.STATE) as wakeups:
                while runs.filter(state__in=Run.OPEN).exists():
                    wakeups.wait(2)
        _show(runs.order_by("id"), as_json)
        raise typer.Exit(1 if runs.filter(state=Run.State.FAILED).exists() else 0)


def status(
    shots: Annotated[list[str] | None, typer.Argument(metavar="[SHOTS]", help=SHOTS_HELP)] = None,
    analyses: Analyses = None,
    last: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many runs to show if no shot is named.")
    ] = 20,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Show recent runs, and whatever is wrong."""
    with ledger_of(facility_file) as facility:
        from intershot.ledger.health import alerts
        from intershot.ledger.models import Pause

        runs = _runs_of(facility, shots, analyses).order_by("-id")
        paused = sorted(Pause.objects.values_list("analysis", flat=True))
        faults = [{"part": row.part, "cause": row.cause, "remedy": row.remedy} for row in alerts(facility)]
        _show(runs if shots else runs[:last], as_json, paused=paused, alerts=faults)
        if not as_json:
            lines = [f"Paused: {', '.join(paused)}"] if paused else []
            lines += [
                f"{fault['part']}: {fault['cause'].rstrip('.')}. {fault['remedy']}".strip()
                for fault in faults
            ]
            if lines:
                print("", *lines, sep="\n")


def cancel(
    shots: Shots,
    analyses: Analyses = None,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """End the shots' unfinished runs, and their remote processes."""
    with ledger_of(facility_file) as facility:
        from intershot.ledger import actions
        from intershot.ledger.models import Run

        chosen = _runs_of(facility, shots, analyses).filter(state__in=Run.OPEN).order_by("-id")
        cancelled = [run.id for run in chosen if actions.cancel(run, who())]
        if not cancelled:
            raise PermanentError("No such run can be cancelled: each has ended or is writing its result.")
        _show(Run.objects.filter(id__in=cancelled).order_by("id"), as_json)


def retry(
    shots: Shots,
    analyses: Analyses = None,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Resume the shots' latest runs, if failed or cancelled, from the stage at which they stopped."""
    with ledger_of(facility_file) as facility:
        from intershot.ledger import actions
        from intershot.ledger.models import Run

        runs = _runs_of(facility, shots, analyses)
        latest = runs.order_by("shot", "analysis", "-number").distinct("shot", "analysis")
        stopped = [
            run
            for run in latest
            if run.state in (Run.State.FAILED, Run.State.CANCELLED) and run.analysis in facility.analyses
        ]
        if not stopped:
            raise PermanentError("No such run has failed or been cancelled.")
        for each in sorted(stopped, key=lambda run: facility.upstream_first.index(run.analysis)):
            actions.retry(each, who())
        _show(Run.objects.filter(id__in=[run.id for run in stopped]).order_by("id"), as_json)


def pause(
    analyses: AnalysisArguments = None,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Hold runs that have not fetched their inputs yet. Shots are still recorded."""
    _set_paused(facility_file, analyses, True, as_json)


def resume(
    analyses: AnalysisArguments = None,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Let paused runs go on."""
    _set_paused(facility_file, analyses, False, as_json)


def pin(
    shot: int,
    undo: Annotated[bool, typer.Option("--undo", help="Take the pin away.")] = False,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Put a shot's runs before all others."""
    with ledger_of(facility_file):
        from intershot.ledger import actions

        actions.pin(shot, who(), not undo)
    if as_json:
        print_json({"shot": shot, "pinned": not undo})
    else:
        print(f"Shot {shot} is {'not ' if undo else ''}pinned.")


def _set_paused(facility_file: Path, analyses: list[str] | None, paused: bool, as_json: bool) -> None:
    with ledger_of(facility_file) as facility:
        from intershot.ledger import actions

        now_paused = actions.pause(facility, analyses or [], who(), paused)
    if as_json:
        print_json({"paused": now_paused})
    else:
        print(f"Paused: {', '.join(now_paused) or 'nothing'}")


def _runs_of(facility: "Facility", shots: list[str] | None, analyses: list[str] | None) -> "QuerySet[Run]":
    from intershot.ledger.models import Run

    for name in analyses or []:
        facility.analysis(name)
    runs = Run.objects.filter(shot__in=parse_shots(" ".join(shots))) if shots else Run.objects.all()
    return runs.filter(analysis__in=analyses) if analyses else runs


def _show(runs: "QuerySet[Run]", as_json: bool, **more: object) -> None:
    from intershot.ledger.summaries import summary, with_details

    summaries = [summary(run) for run in with_details(runs)]
    if as_json:
        print_json({"runs": [each.model_dump(mode="json") for each in summaries], **more})
        return
    print_table(
        ("shot", "analysis", "run", "state", "site", "result", "turnaround", "overhead", "note"),
        (
            (
                each.shot,
                each.analysis,
                each.number,
                f"{each.state}: {each.stage}" if each.stage else each.state,
                each.site,
                each.pulse and f"{each.tree} {each.pulse}",
                each.turnaround_s and f"{each.turnaround_s:.1f} s",
                each.overhead_s and f"{each.overhead_s:.2f} s",
                each.reason,
            )
            for each in summaries
        ),
    )
