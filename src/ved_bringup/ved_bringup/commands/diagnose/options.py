"""What the diagnoses of a policy share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ved_bringup.commands import show
from ved_core.errors import ConfigError

if TYPE_CHECKING:
    from ved_core.report import Report

PolicyOption = Annotated[
    str | None,
    Option(help="A shipped model's name, a model file, or module:factory. Default: the task's."),
]
Out = Annotated[Path, Option(help="The page to write. Its figures go beside it, as .json.")]


def recordings_at(source: str, policy: str | None, rig: Path | None) -> Path | None:
    """Return the path that `source` names, or None if it is a simulated task."""
    from ved_sim.tasks import task_names

    if source in task_names():
        return None
    if not (path := Path(source).expanduser()).exists():
        raise ConfigError(f"'{source}' is neither a path nor a task ({', '.join(task_names())}).")
    if policy is None:
        raise ConfigError("Name the policy to diagnose with --policy.")
    if rig is not None:
        raise ConfigError("--rig is for simulated tasks. Recordings hold their own.")
    return path


def deliver(report: "Report", out: Path, as_json: bool) -> None:
    report.write(out)
    show(as_json, report.as_json() | {"report": out}, f"{report.as_text()}\nReport: {out}")
