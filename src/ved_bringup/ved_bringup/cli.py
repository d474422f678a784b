"""The `ved` command. Each command imports what it needs when it runs, so that help is quick."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from ved_bringup.commands import (
    calibrate,
    canonicalize,
    check,
    collect,
    diagnose,
    evaluate,
    imports,
    label,
    launch,
    operate,
    reproduce,
    rope,
    train,
)
from ved_core import __version__
from ved_core.errors import VedError
from ved_core.garbage import leave_garbage

app = typer.Typer(
    help="Learn point-cloud policies, and handle ropes, with UR arms.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command("launch")(launch.command)
app.command("operate")(operate.command)
app.command("collect")(collect.command)
app.command("label")(label.command)
app.command("train")(train.command)
app.command("eval")(evaluate.command)
app.command("canonicalize")(canonicalize.command)
app.command("calibrate")(calibrate.command)
app.command("check")(check.command)
app.add_typer(imports.app, name="import")
app.add_typer(rope.app, name="rope")
app.add_typer(diagnose.app, name="diagnose")
app.add_typer(reproduce.app, name="reproduce")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"ved {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the release.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Searching the imported libraries for garbage as they load takes half a second.
    gc.set_threshold(20_000)
    atexit.register(leave_garbage)
    try:
        app()
    except (VedError, OSError) as error:
        print(f"ved: {error}", file=sys.stderr)
        sys.exit(2)
