from pathlib import Path
from typing import Annotated

from typer import Option

from ved_bringup.commands import BoxValues, Json, PoseValues, show
from ved_core.errors import ConfigError


def command(
    color: Annotated[Path, Option(help="The colour image.")],
    depth: Annotated[Path, Option(help="Aligned depth: 16-bit millimetres, or float metres.")],
    camera_info: Annotated[Path, Option(help="The colour camera's CameraInfo, as YAML.")],
    mask: Annotated[Path, Option(help="An image that is white, or 1, on the robot.")],
    pose: Annotated[
        PoseValues,
        Option(metavar="X Y Z QX QY QZ QW", help="The gripper, in the camera's frame."),
    ],
    width: Annotated[float, Option(help="The gap between the fingers, in metres.")],
    out: Annotated[Path, Option(help="The .ply or .npy to write.")],
    crop: Annotated[
        BoxValues,
        Option(metavar="XMIN YMIN ZMIN XMAX YMAX ZMAX", help="In the camera's frame."),
    ] = (-10, -10, 0, 10, 10, 10),
    voxel_size: Annotated[float, Option(help="In metres.")] = 0.005,
    rig: Annotated[Path | None, Option(help="A rig file, to remove its table.")] = None,
    as_json: Json = False,
) -> None:
    """Replace the robot in one RGB-D frame with the canonical gripper."""
    if out.exists() and any(map(out.samefile, (color, depth, mask))):
        raise ConfigError(f"{out} is one of the inputs. Choose another name.")

    from ved_core.cloud_config import CloudConfig
    from ved_core.config import Box
    from ved_core.frames import GripperState
    from ved_core.poses import pose_from_quaternion
    from ved_core.rig import load_rig

    gripper = GripperState(pose_from_quaternion(pose[:3], pose[3:]), width)
    box = Box.parse({"low": crop[:3], "high": crop[3:]}, "--crop")
    config = CloudConfig.parse({"frame": "camera", "crop": box, "voxel_size": voxel_size}, "Option")
    from ved_perception.canonicalize import canonicalize_in_camera_frame
    from ved_perception.cloud_files import write_cloud
    from ved_perception.image_files import read_camera, read_frame, read_mask

    camera = read_camera(camera_info)
    frame, robot = read_frame(color, depth, camera), camera.undistorted(read_mask(mask), mask)
    cell = load_rig(rig) if rig else None
    cloud = canonicalize_in_camera_frame(frame, robot, gripper, config, cell)
    write_cloud(out, cloud)
    show(as_json, {"points": len(cloud), "out": out}, f"Wrote {len(cloud)} points to {out}.")
