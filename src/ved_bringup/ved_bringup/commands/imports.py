from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from ved_bringup.commands import BoxValues, EnsembleOption, Json, Overwrite, PoseValues, show
from ved_core.files import refuse_to_overwrite

app = Typer(
    help="Bring in other projects' models and data.", no_args_is_help=True, rich_markup_mode=None
)

_BOX, _POSE = "XMIN YMIN ZMIN XMAX YMAX ZMAX", "X Y Z QX QY QZ QW"
_RISE_BOX = "Default: -0.5 -0.5 0 0.5 0.5 1."


@app.command("bag")
def bag(
    path: Annotated[Path, Argument(metavar="BAG", help="A rosbag2 folder, .mcap or .db3.")],
    out: Annotated[Path, Option(help="The folder to add the episode to.")],
    rig: Annotated[Path | None, Option(help="The rig that the bag was recorded on.")] = None,
    color: Annotated[str | None, Option(help="The colour topic, if there are several.")] = None,
    depth: Annotated[str | None, Option(help="The topic of depth aligned to colour.")] = None,
    info: Annotated[str | None, Option(help="The topic of colour's CameraInfo.")] = None,
    aligned: Annotated[
        bool, Option("--aligned", help="Depth is aligned, though its frame_id is not colour's.")
    ] = False,
    joint_prefix: Annotated[str | None, Option(help="Of the arm's joints' names.")] = None,
    flange_frame: Annotated[
        str | None, Option(help="Take the pose from this tf frame, which is tool0 on a UR.")
    ] = None,
    base_frame: Annotated[str, Option(help="The tf frame that the rig is given in.")] = "base_link",
    width_joint: Annotated[
        str | None, Option(help="The joint whose position is the fingers' gap in metres.")
    ] = None,
    width: Annotated[float | None, Option(help="A constant gap, if the bag has none.")] = None,
    as_json: Json = False,
) -> None:
    """Make an episode of someone else's bag, or of a recording that was cut off."""
    from ved_core.rope_rig import load_any_rig
    from ved_perception.bags.choices import Choices
    from ved_perception.bags.importer import import_bag

    given = {"color": color, "depth": depth, "info": info, "aligned": aligned, "width": width}
    given |= {"joint_prefix": joint_prefix, "width_joint": width_joint}
    given |= {"flange_frame": flange_frame, "base_frame": base_frame}
    done = import_bag(path, out, load_any_rig(rig) if rig else None, Choices.parse(given, "Option"))
    show(as_json, asdict(done), str(done))


@app.command("rise-checkpoint")
def rise_checkpoint(
    file: Annotated[Path, Argument(metavar="FILE", help="Such as policy_last.ckpt.")],
    out: Annotated[Path, Option(help="The model file to write.")],
    voxel_size: Annotated[float | None, Option(help="Default: 0.005 m.")] = None,
    crop: Annotated[BoxValues | None, Option(metavar=_BOX, help=f"Of clouds. {_RISE_BOX}")] = None,
    action_box: Annotated[
        BoxValues | None, Option(metavar=_BOX, help=f"That positions are scaled by. {_RISE_BOX}")
    ] = None,
    max_width: Annotated[
        float | None, Option(help="That widths are scaled by. Default: 0.11 m.")
    ] = None,
    horizon: Annotated[int | None, Option(help="Poses in a chunk. Default: 20.")] = None,
    steps: Annotated[int | None, Option(help="DDIM steps. Default: 20.")] = None,
    replan_period: Annotated[float | None, Option(help="Default: 2 s.")] = None,
    ensemble: EnsembleOption = None,
    tool: Annotated[
        PoseValues | None,
        Option(
            metavar=_POSE,
            help="The training robot's tool frame, in its flange. A real arm needs it.",
        ),
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Convert a RISE checkpoint. Pass each constant that you changed in RISE's source."""
    if not overwrite:
        refuse_to_overwrite(out)
    from ved_policy.rise.constants import RiseConstants

    given = {
        "voxel_size": voxel_size,
        "crop": crop and {"low": crop[:3], "high": crop[3:]},
        "action_box": action_box and {"low": action_box[:3], "high": action_box[3:]},
        "max_width": max_width,
        "horizon": horizon,
        "steps": steps,
        "replan_period": replan_period,
        "ensemble": ensemble,
        "flange_from_tool": tool and {"position": tool[:3], "quaternion_xyzw": tool[3:]},
    }
    card = RiseConstants.parse({k: v for k, v in given.items() if v is not None}, "Option").card()
    from ved_policy.rise.checkpoint import import_checkpoint
    from ved_policy.rise.pickles import read_state_dict

    import_checkpoint(read_state_dict(file), card, file).save(out)
    show(as_json, {"model": out}, f"Model: {out}")


@app.command("rise-data")
def rise_data(
    folder: Annotated[Path, Argument(metavar="DIR", help="A task's folder, with calib and train.")],
    out: Annotated[Path, Option(help="The folder to write episodes to.")],
    split: Annotated[
        Literal["train", "val", "all"], Option(help="Which demonstrations.")
    ] = "train",
    camera: Annotated[str | None, Option(help="The fixed camera's serial number.")] = None,
    intrinsics: Annotated[
        tuple[float, float, float, float] | None,
        Option(metavar="FX FY CX CY", help="Of that camera."),
    ] = None,
    wrist_camera: Annotated[str | None, Option(help="The wrist camera's serial number.")] = None,
    wrist_from_tool: Annotated[
        PoseValues | None, Option(metavar=_POSE, help="The tool's pose in the wrist camera.")
    ] = None,
    full_width: Annotated[float, Option(help="The fingers' gap at a command of 1000.")] = 0.095,
    rig: Annotated[
        Path | None, Option(help="Your rig. Its camera pose comes from the data.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Convert RISE demonstrations. It asks for whatever RISE keeps in its source."""
    from ved_core.poses import pose_from_quaternion
    from ved_core.rig import load_rig
    from ved_policy.rise.data import Setup, import_data

    tool = (
        pose_from_quaternion(wrist_from_tool[:3], wrist_from_tool[3:]) if wrist_from_tool else None
    )
    setup = Setup(
        camera, intrinsics, wrist_camera, tool, full_width, load_rig(rig) if rig else None
    )
    paths = import_data(folder, split, out, setup)
    text = (
        f"{out} has {len(paths)} episodes. They have no joint angles to render a mask from, "
        "so train with --preset rise --embodiment raw."
    )
    show(as_json, {"episodes": len(paths), "out": out}, text)
