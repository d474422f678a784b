from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ved_bringup.commands import ClusterAddress, Jobs, Json, Overwrite, RigFile, Seed, Video, show
from ved_core.errors import ConfigError
from ved_core.files import refuse_to_overwrite

DEFAULT_EPISODES = 200


def command(
    starts: Annotated[
        Path | None, Option(help="A file of starts, one JSON object a line. Default: random ones.")
    ] = None,
    episodes: Annotated[
        int | None,
        Option(min=1, max=100_000, help=f"Default: all of --starts, or {DEFAULT_EPISODES}."),
    ] = None,
    planner: Annotated[
        str, Option(help="A planner's name, or a planner file to search with.")
    ] = "search",
    model: Annotated[Path | None, Option(help="A planner file. Default: the shipped one.")] = None,
    world: Annotated[
        Literal["model", "pybullet"],
        Option(help="The link-and-joint model, or PyBullet with moving arms and a camera."),
    ] = "model",
    trace: Annotated[Path | None, Option(help="A file for every state and action.")] = None,
    video: Video = None,
    detector: Annotated[
        Literal["trace", "network"] | None,
        Option(help="What finds the keypoints, with --world pybullet. Default: trace."),
    ] = None,
    seed: Seed = 0,
    rig: RigFile = None,
    jobs: Jobs = None,
    cluster: ClusterAddress = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Measure a rope planner's success in simulation."""
    for path in filter(None, (trace, video)):
        if path.is_dir() or (starts and path.resolve() == starts.resolve()):
            raise ConfigError(f"{path} is a folder, or holds the starts. Choose another name.")
        if not overwrite:
            refuse_to_overwrite(path)
    if video and video.suffix != ".mp4":
        raise ConfigError(f"--video must end in .mp4; got {video}.")
    if detector and world == "model":
        raise ConfigError("--detector needs --world pybullet: the model gives exact keypoints.")
    from ved_core.parallel import on_cluster
    from ved_core.rope_rig import load_rope_rig
    from ved_dlo_planner.planners import find_planner
    from ved_experiments.rope.results import RopeTally, write_trace
    from ved_experiments.rope.starts import check_starts, draw_start, read_starts

    loaded_rig = load_rope_rig(rig)
    name, model = find_planner(planner, model, loaded_rig)
    if starts:
        states = read_starts(starts)[:episodes]
        if episodes and episodes > len(states):
            raise ConfigError(f"--episodes is {episodes}, but {starts} holds {len(states)} starts.")
        check_starts(loaded_rig, states)
    else:
        states = [draw_start(loaded_rig, seed, i) for i in range(episodes or DEFAULT_EPISODES)]
    with on_cluster(cluster, model):
        if world == "model":
            from ved_experiments.rope import model_world

            outcomes = model_world.evaluate(loaded_rig, name, model, states, seed, jobs)
        else:
            from ved_experiments.rope import pybullet_world

            outcomes = pybullet_world.evaluate(
                loaded_rig, name, model, states, seed, jobs, detector or "trace", video
            )
    if trace:
        write_trace(trace, outcomes)
    if video and world == "model":
        from ved_experiments.rope.video import film_outcomes

        film_outcomes(loaded_rig, outcomes, video)
    tally = RopeTally(name, world, outcomes)
    show(as_json, tally.as_json() | {"seed": seed}, str(tally))
