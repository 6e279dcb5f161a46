"""`intershot web`, which hands its arguments to the web application: imports point only down from there."""

import os
import sys

import typer

PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}


def web(context: typer.Context) -> None:
    """Manage the web application's accounts and tokens."""
    os.execv(sys.executable, [sys.executable, "-m", "webapp", *(context.args or ["--help"])])
