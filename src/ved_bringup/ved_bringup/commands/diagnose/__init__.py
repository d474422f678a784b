"""The `ved diagnose` commands."""

import typer

from ved_bringup.commands.diagnose import bag, cue_conflict, sensitivity

app = typer.Typer(help="Find out what a policy watches, or why a run failed.", no_args_is_help=True)
app.command("cue-conflict")(cue_conflict.command)
app.command("sensitivity")(sensitivity.command)
app.command("bag")(bag.command)
