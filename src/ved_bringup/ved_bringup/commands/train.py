from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ved_bringup.commands import Jobs, Json, Overwrite, Seed, show
from ved_core.errors import ConfigError
from ved_core.files import refuse_to_overwrite


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder of episodes.")],
    out: Annotated[Path, Option(help="The model file to write.")],
    preset: Annotated[
        Literal["lite", "lite-diffusion", "rise", "bc-rnn", "diffusion-policy", "act"],
        Option(help="The architecture and schedule. The last three are baselines on images."),
    ] = "lite",
    embodiment: Annotated[
        Literal["raw", "mask", "cer", "mask+cer"], Option(help="What clouds show of the robot.")
    ] = "mask+cer",
    cer: Annotated[
        Literal["gripper", "point", "axes", "robot"] | None,
        Option(help="The CER's shape. Default: gripper."),
    ] = None,
    template: Annotated[
        Path | None, Option(help="A mesh or points to use as the CER: metres, gripper's frame.")
    ] = None,
    finger: Annotated[
        Path | None, Option(help="The template's finger at +x, closed. It is mirrored, and opens.")
    ] = None,
    decorrelate: Annotated[
        bool, Option(help="Move the CER and teach the way back. Applies to mask+cer.")
    ] = True,
    steps: Annotated[int | None, Option(min=1, help="Default: the preset's.")] = None,
    batch_size: Annotated[
        int | None, Option(min=2, help="Over all ranks. Default: the preset's.")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Train a policy. Repeat the command to resume a run that was interrupted."""
    if not overwrite:
        refuse_to_overwrite(out)
    if cer and (template or finger):
        raise ConfigError("A template is a shape of its own, so it does not go with --cer.")
    from ved_core.cloud_config import Cer
    from ved_core.episode_folders import find_episodes
    from ved_policy.baselines.recipe import BASELINES, baseline_recipe
    from ved_policy.training.demonstrations import rig_of
    from ved_policy.training.recipe import PRESETS, make_recipe
    from ved_policy.training.trainer import AnyRecipe, train

    if preset in BASELINES and (cer or template or finger or embodiment not in ("raw", "mask+cer")):
        raise ConfigError(f"{preset} sees plain images, so it takes no mask and no CER.")
    episodes = find_episodes(folder)
    rig = rig_of(episodes[0])
    shape = Cer.named(cer or "gripper", rig)
    if template or finger:
        from ved_perception.templates import read_template

        size = PRESETS[preset](rig).cloud.voxel_size
        body, moving = (read_template(path, size) if path else () for path in (template, finger))
        shape = Cer(shape="template", body=body, finger=moving)
    recipe: AnyRecipe
    if preset in BASELINES:
        recipe = baseline_recipe(preset, rig, steps=steps, batch_size=batch_size, seed=seed)
    else:
        recipe = make_recipe(
            preset,
            rig,
            embodiment,
            cer=shape,
            decorrelate=decorrelate,
            steps=steps,
            batch_size=batch_size,
            seed=seed,
        )
    if result := train(episodes, recipe, out, jobs):
        text = f"Model: {out} (loss {result.loss:.4f})\nLoss curve: {result.loss_curve}"
        show(as_json, asdict(result), text)
