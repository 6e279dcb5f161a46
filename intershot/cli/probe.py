"""`intershot probe`, which measures the network between the facility and what it talks to."""

import typer

from intershot.cli.probe_mdsplus import mdsplus

probe = typer.Typer(help="Measure the network.", no_args_is_help=True, rich_markup_mode=None)
probe.command()(mdsplus)
