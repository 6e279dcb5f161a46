"""Gathers the commands, and turns our errors into a message and an exit status."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from connectors.errors import IntershotError
from intershot.cli import accounts, drill, files, probe, runs, serve, setup, ship, timing, upkeep

app = typer.Typer(
    help="Between-pulse analysis for tokamaks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    serve.demo,
    setup.init,
    setup.doctor,
    serve.up,
    runs.run,
    runs.status,
    runs.cancel,
    runs.retry,
    runs.pause,
    runs.resume,
    runs.pin,
    ship.ship,
    files.inspect,
    drill.drill,
    upkeep.backup,
    upkeep.restore,
    upkeep.airflow,
):
    app.command()(command)
app.command(context_settings=accounts.PASS_THROUGH)(accounts.web)
app.add_typer(timing.app, name="timing")
app.add_typer(probe.probe, name="probe")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"intershot {version('intershot')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the release.")] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="intershot")
    except (IntershotError, OSError) as error:
        print(f"intershot: {error}", file=sys.stderr)
        sys.exit(1)
