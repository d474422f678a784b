from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ved_bringup.commands import Jobs, Json, Overwrite, Seed, show
from ved_bringup.commands.rope.collect import EPISODES_FILE
from ved_core.files import refuse_to_overwrite


def command(
    episodes: Annotated[
        Path, Argument(metavar="[FILE]", help="What `ved rope collect` wrote.")
    ] = EPISODES_FILE,
    out: Annotated[Path, Option(help="The planner file to write.")] = Path(
        "runs/rope/planner.safetensors"
    ),
    steps: Annotated[
        int | None, Option(min=1, max=1_000_000, help="For each network. Default: 3000.")
    ] = None,
    baselines: Annotated[bool, Option(help="Train the paper's comparisons too.")] = True,
    seed: Seed = 0,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Train a rope planner on explored episodes."""
    if not overwrite:
        refuse_to_overwrite(out)
    from ved_dlo_planner.planner_file import read_planner, write_planner

    explored = read_planner(episodes)
    from ved_dlo_planner.training.trainer import train

    file = train(explored, steps, seed, baselines=baselines, jobs=jobs)
    write_planner(out, file)
    values = {"out": out, "episodes": len(file.experience.sizes), "networks": list(file.networks)}
    show(as_json, values, f"Planner: {out}\nTry it: ved rope eval --planner {out}")
