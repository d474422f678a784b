from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ved_bringup.commands import ClusterAddress, Jobs, Json, RigFile, Seed, Task, show


def command(
    task: Task,
    out: Annotated[Path, Option(help="The folder to add episodes to.")],
    demonstrator: Annotated[Literal["robot", "hand"], Option(help="Who demonstrates.")] = "robot",
    episodes: Annotated[int, Option(min=1, help="How many to add.")] = 50,
    raw: Annotated[bool, Option("--raw", help="Only film the hand, for `ved label`.")] = False,
    seed: Seed = 0,
    rig: RigFile = None,
    jobs: Jobs = None,
    cluster: ClusterAddress = None,
    as_json: Json = False,
) -> None:
    """Record scripted demonstrations in the simulator."""
    from ved_core.parallel import on_cluster
    from ved_core.rig import load_rig
    from ved_experiments.collect import collect

    cell, folder = load_rig(rig), out.resolve()
    with on_cluster(cluster, folder):
        paths = collect(task, cell, episodes, folder, seed, jobs, demonstrator, raw)
    values = {"task": task, "demonstrator": demonstrator, "episodes": len(paths), "out": out}
    show(as_json, values, f"Added {len(paths)} simulated {demonstrator} demonstrations to {out}.")
