from pathlib import Path
from typing import Annotated

from typer import Option

from ved_bringup.commands import ClusterAddress, Jobs, Json, Overwrite, RigFile, Seed, show
from ved_core.files import refuse_to_overwrite

EPISODES_FILE = Path("runs/rope/episodes.safetensors")


def command(
    out: Annotated[Path, Option(help="The file of episodes to write.")] = EPISODES_FILE,
    starts: Annotated[int, Option("--episodes", help="How many starts to explore from.")] = 10_000,
    goals: Annotated[int, Option(help="The size of the goal set.")] = 1000,
    subgoals: Annotated[int, Option(help="How many goals to try from each start.")] = 5,
    tries: Annotated[int, Option(help="How often to try each of them.")] = 2,
    seed: Seed = 0,
    rig: RigFile = None,
    jobs: Jobs = None,
    cluster: ClusterAddress = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Explore a rig in the rope model, and keep the shortest success from each start."""
    if not overwrite:
        refuse_to_overwrite(out)
    from ved_core.parallel import on_cluster
    from ved_core.rope_rig import load_rope_rig
    from ved_dlo_planner.exploration import Exploration, explore
    from ved_dlo_planner.planner_file import write_planner

    values = {"starts": starts, "goals": goals, "subgoals": subgoals, "tries": tries, "seed": seed}
    cell, settings = load_rope_rig(rig), Exploration.parse(values, "ved rope collect")
    with on_cluster(cluster):
        file = explore(cell, settings, jobs)
    write_planner(out, file)
    kept, states = len(file.experience.sizes), len(file.experience.ropes)
    text = f"Kept {kept} episodes from {starts} starts, with {states} states, in {out}."
    show(as_json, values | {"episodes": kept, "states": states, "out": out}, text)
