"""`ved reproduce TABLE`. Each table is one command of `app`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from ved_bringup.commands import Jobs, Json, RigFile, Seed, show

app = Typer(
    help="Make a paper's table in simulation. Repeat the command to resume it.",
    subcommand_metavar="TABLE",
    no_args_is_help=True,
)


@app.command()
def rope(
    out: Annotated[Path, Option(help="The folder for it all.")] = Path("runs/reproduce/rope"),
    episodes: Annotated[int, Option(help="For each planner, in each setting.")] = 500,
    seed: Seed = 0,
    rig: RigFile = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Compare every rope planner, and sweep reach and clearance."""
    from ved_core.rope_rig import load_rope_rig
    from ved_experiments.rope import report
    from ved_experiments.rope.reproduce import Study, reproduce

    values = {"rig": load_rope_rig(rig), "episodes": episodes, "seed": seed}
    cells = reproduce(Study.parse(values, "ved reproduce rope"), out, jobs)
    text = f"{report.as_table(cells)}\n\nSimulated. The plots and results.json are in {out}."
    show(as_json, report.as_json(cells) | {"out": out}, text)
