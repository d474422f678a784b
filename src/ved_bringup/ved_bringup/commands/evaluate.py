from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ved_bringup.commands import (
    ClusterAddress,
    EnsembleOption,
    Jobs,
    Json,
    Overwrite,
    Seed,
    Task,
    Video,
    show,
)
from ved_core.errors import ConfigError
from ved_core.files import refuse_to_overwrite


def command(
    task: Task,
    policy: Annotated[
        str | None, Option(help="A shipped model's name, or a path. Default: the task's.")
    ] = None,
    episodes: Annotated[int, Option(min=1, help="How many to run.")] = 200,
    seed: Seed = 0,
    start: Annotated[Literal["seen", "novel"], Option(help="Where the arm starts.")] = "seen",
    video: Video = None,
    fast: Annotated[bool, Option("--fast", help="Sample with fewer steps.")] = False,
    replan_period: Annotated[float | None, Option(help="In seconds. Default: the model's.")] = None,
    ensemble: EnsembleOption = None,
    mask: Annotated[
        Literal["urdf", "none"] | None,
        Option(help="How the robot is removed from clouds. Default: as the model was trained."),
    ] = None,
    rig: Annotated[
        Path | None,
        Option(help="A rig file, simulated_ur3e or simulated_moved_camera. Default: the UR5e."),
    ] = None,
    jobs: Jobs = None,
    cluster: ClusterAddress = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Measure a policy's success in the simulator."""
    if video and not overwrite:
        refuse_to_overwrite(video)
    from ved_core.model_file import read_card
    from ved_core.rig import load_rig
    from ved_policy.shipped import find_model
    from ved_sim.tasks import check_task

    check_task(task)
    model, loaded_rig = find_model(policy or task), load_rig(rig)
    # Before the slow imports, so that a mistake is answered at once.
    embodiment = read_card(model).executed_with(replan_period, ensemble).cloud.embodiment
    if mask == "urdf" and not embodiment.masked:
        raise ConfigError(
            f"--mask urdf contradicts the model, which was trained on '{embodiment}' clouds."
        )
    from ved_core.parallel import on_cluster
    from ved_experiments.evaluate import evaluate
    from ved_experiments.trial import Trial
    from ved_sim.simulation import Start

    masked = None if mask is None else mask == "urdf"
    trial = Trial(
        task, model, loaded_rig, seed, Start(start), fast, replan_period, ensemble, masked
    )
    with on_cluster(cluster, model):
        if video:
            from ved_experiments.rollout import film

            film(trial, episodes, video)
        tally = evaluate(trial, episodes, jobs)
    show(as_json, tally.as_json() | {"seed": seed, "start": start}, str(tally))
