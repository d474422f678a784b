import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ved_bringup.commands import Jobs, Json, show
from ved_core.extras import require_extra


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder of recordings of a hand.")],
    squeeze: Annotated[
        bool, Option(help="Closed fingers grip. Turn it off for a task that only pushes.")
    ] = True,
    sam2_model: Annotated[
        str | None,
        Option(help="A name on the Hugging Face hub, or a folder. Default: the tiny one."),
    ] = None,
    sam2_size: Annotated[int | None, Option(help="The side of SAM2's input. Default: 384.")] = None,
    sam2_period: Annotated[
        int | None, Option(min=1, help="SAM2 sees one in this many frames. Default: 10.")
    ] = None,
    mediapipe_wheel: Annotated[
        Path | None, Option(help="With no network: mediapipe 0.10.21's wheel, for its models.")
    ] = None,
    jobs: Jobs = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Label again what is labelled already.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Make trainable episodes of a hand's recordings. Repeat the command to resume.

    The status is 1 if any recording gives no episode.
    """
    require_extra("label")
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    # One core for each job, also when the only job runs in this process.
    os.environ["OMP_NUM_THREADS"] = "1"
    from ved_core.episode_folders import LABELLED
    from ved_perception.labelling.folder import label_folder
    from ved_perception.labelling.settings import make_settings
    from ved_perception.labelling.weights import hand_models

    settings = make_settings(squeeze, sam2_model, sam2_size, sam2_period)
    if mediapipe_wheel:
        hand_models(mediapipe_wheel)
    result = label_folder(folder, settings, jobs, overwrite=overwrite)
    labels, lines = result.labels, []
    for name in result.made:
        label = labels[name]
        found = f"{label.frames} frames, {label.steps} steps."
        status = "PROBLEM" if label.problem else "ok     "
        lines.append(" ".join([status, f"{name}:", label.problem or found, *label.notes]))
    lines += [f"skipped {name}: not a recording of a camera alone." for name in result.skipped]
    failed = sum(bool(label.problem) for label in labels.values())
    rate = result.frames / result.seconds
    speed = f" This run took {result.seconds:.0f} s, at {rate:.1f} frames a second."
    lines.append(
        f"{len(labels) - failed} of {len(labels)} recordings are labelled."
        f"{speed if result.made else ''}\nEpisodes and videos: {folder / LABELLED}"
    )
    summary = {
        "out": folder / LABELLED,
        "labelled": len(labels) - failed,
        "failed": failed,
        "resumed": len(labels) - len(result.made),
        "skipped": result.skipped,
        "frames": result.frames,
        "seconds": result.seconds,
        "estimated_seconds": result.estimated_seconds,
        "frames_per_second": rate,
        "episodes": {
            name: label.model_dump(exclude={"recording", "settings"})
            for name, label in labels.items()
        },
    }
    show(as_json, summary, "\n".join(lines))
    raise Exit(1 if failed else 0)
