"""The `ved diagnose` commands."""

import typer

app = typer.Typer(help="Find out what a policy watches, or why a run failed.", no_args_is_help=True)
