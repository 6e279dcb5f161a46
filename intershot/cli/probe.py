"""`intershot probe`, which measures the network between the facility and what it talks to."""

import typer

probe = typer.Typer(help="Measure the network.", no_args_is_help=True, rich_markup_mode=None)
