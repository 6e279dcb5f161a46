"""`intershot probe`, which measures the network between the facility and what it talks to."""

import typer

from intershot.cli.probe_mdsplus import mdsplus
from intershot.cli.probe_sites import sites

probe = typer.Typer(rich_markup_mode=None)
probe.callback(invoke_without_command=True)(sites)
probe.command()(mdsplus)
