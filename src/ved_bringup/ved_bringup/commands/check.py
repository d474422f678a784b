from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ved_bringup.commands import Jobs, Json, Overwrite, show
from ved_core.errors import ConfigError
from ved_core.files import refuse_to_overwrite


def command(
    path: Annotated[Path, Argument(metavar="DIR|RIG", help="Demonstrations, or a rig file.")],
    recording: Annotated[
        Path | None, Option(help="For a rig: an episode with the arm in view.")
    ] = None,
    at: Annotated[float | None, Option(min=0, help="Seconds into it. Default: half.")] = None,
    policy: Annotated[str, Option(help="The model whose cloud is shown.")] = "rotate_plate",
    out: Annotated[Path, Option(help="The picture to write.")] = Path("check.png"),
    cloud: Annotated[Path | None, Option(help="Also write the cloud: .ply or .npy.")] = None,
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Say what is wrong with demonstrations, or with a rig file. If anything, the status is 1."""
    if not path.is_dir():
        _check_rig(path, recording, at, policy, out, cloud, overwrite, as_json)
    elif recording or cloud or at is not None:
        raise ConfigError(f"--recording, --at and --cloud are for a rig file; {path} is a folder.")
    else:
        _check_demonstrations(path, jobs, as_json)


def _check_demonstrations(folder: Path, jobs: int | None, as_json: bool) -> None:
    from ved_perception.checking.folder import check_folder

    checks = check_folder(folder, jobs)
    found = [(check.path, problem) for check in checks for problem in check.problems]
    sound = sum(not check.problems for check in checks)
    values = {
        "episodes": len(checks),
        "sound": sound,
        "frames": sum(check.frames for check in checks),
        "problems": [{"episode": p.name, "path": p, **asdict(problem)} for p, problem in found],
    }
    lines = [f"{path.name}, {problem}" for path, problem in found]
    show(as_json, values, "\n".join([*lines, f"{sound} of {len(checks)} episodes are sound."]))
    raise Exit(1 if found else 0)


def _check_rig(
    rig: Path,
    recording: Path | None,
    at: float | None,
    policy: str,
    out: Path,
    cloud: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    from ved_core.rig import Rig
    from ved_core.rope_rig import load_any_rig

    cell = load_any_rig(rig)
    if recording is None:
        raise ConfigError(
            f"{rig} is a valid rig file. To compare it with a frame, pass --recording."
        )
    if out.suffix.lower() not in (".png", ".jpg", ".pdf"):
        raise ConfigError(f"The picture is written as .png, .jpg or .pdf; got {out.name}.")
    if cloud and not isinstance(cell, Rig):
        raise ConfigError("--cloud is a policy's, and a rig with two arms has none.")
    for path in () if overwrite else filter(None, (out, cloud)):
        refuse_to_overwrite(path)
    from ved_core.episodes import Episode
    from ved_core.model_file import read_card
    from ved_perception.cloud_files import write_cloud
    from ved_perception.rig_check import check_rig
    from ved_perception.rig_picture import write_picture
    from ved_policy.shipped import find_model

    config = read_card(find_model(policy)).cloud if isinstance(cell, Rig) else None
    check = check_rig(cell, Episode(recording), at, config)
    if cloud and check.cloud is not None:
        write_cloud(cloud, check.cloud)
    write_picture(out, check, cell)
    lines = [f"{'ok     ' if good else 'PROBLEM'} {text}" for good, text in check.findings]
    values = {"picture": out, "problems": check.problems, **check.figures}
    show(as_json, values, "\n".join([*lines, f"Picture: {out}"]))
    raise Exit(1 if check.problems else 0)
