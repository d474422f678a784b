"""Imports a task's folder of RISE demonstrations as episodes."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ved_core.chunks import STEP
from ved_core.config import Box
from ved_core.episodes import EpisodeWriter
from ved_core.errors import ConfigError, DataError
from ved_core.files import whole
from ved_core.frames import Frame, GripperState, Intrinsics, Observation
from ved_core.parallel import run_all
from ved_core.poses import invert, is_rigid, pose_from_quaternion, quaternion_of, turned_about_z
from ved_core.rig import Rig, load_rig
from ved_perception.image_files import read_color, read_depth
from ved_policy.rise.pickles import read_array

# RISE's source holds these for its authors' cameras, which are known by their serial numbers.
_PINHOLES = {
    "750612070851": (922.37457, 922.46069, 637.55420, 368.37558),
    "043322070878": (909.72656, 909.66498, 645.75043, 349.66162),
}
_FIXED_CAMERA, _WRIST_CAMERA = _PINHOLES
_WRIST_FROM_TOOL = turned_about_z((0, 0.077, 0.2665), np.pi / 2)
_FULL_COMMAND = 1000
_WORKSPACE_MARGIN = 0.15


@dataclass(frozen=True)
class Setup:
    """What the data does not hold. Whatever is None is known only for the authors' cameras.

    Attributes:
        pinhole: The fixed camera's fx, fy, cx and cy.
        wrist_from_tool: The tool's pose in the wrist camera.
        full_width: The gap between the fingers at a command of 1000.
        rig: Gives the arm, workspace and limits. By default the simulated arm stands in.
    """

    camera: str | None = None
    pinhole: tuple[float, float, float, float] | None = None
    wrist_camera: str | None = None
    wrist_from_tool: np.ndarray | None = None
    full_width: float = 0.095
    rig: Rig | None = None


@dataclass(frozen=True)
class _Recording:
    folder: Path
    serial: str
    pinhole: tuple[float, float, float, float]
    names: list[str]
    grippers: list[GripperState]
    base_from_camera: np.ndarray


def import_data(task: Path, split: str, out: Path, setup: Setup) -> list[Path]:
    """Write each demonstration that `out` does not have yet, and return all their folders."""
    splits = ("train", "val") if split == "all" else (split,)
    folders = sorted(f.parent for name in splits for f in (task / name).glob("*/timestamp.txt"))
    if not folders:
        raise DataError(f"{task} has no {split}/EPISODE/timestamp.txt, so it is not RISE data.")
    recordings = [_survey(task, folder, setup) for folder in folders]
    rig = setup.rig or _stand_in_rig(recordings)
    return run_all(partial(_convert, rig, out), recordings, "Importing")


def _survey(task: Path, folder: Path, setup: Setup) -> _Recording:
    serials = sorted(path.name.removeprefix("cam_") for path in folder.glob("cam_*"))
    serial = _choose(setup.camera, serials, _FIXED_CAMERA, "--camera")
    pinhole = setup.pinhole or _PINHOLES.get(serial)
    if pinhole is None:
        raise ConfigError(
            f"RISE takes intrinsics from its source, not its data. "
            f"Pass those of camera {serial} as --intrinsics FX FY CX CY."
        )
    camera = folder / f"cam_{serial}"
    try:
        finish = int(json.loads((folder / "metadata.json").read_bytes())["finish_time"])
        stems = sorted(path.stem for path in camera.glob("color/*.png"))
        names = [stem for stem in stems if int(stem) <= finish]
        calibration = (folder / "timestamp.txt").read_text(encoding="utf-8-sig").split()[0]
        grippers = [
            GripperState(
                _tool_pose(camera / f"tcp/{name}.npy"),
                float(read_array(camera / f"gripper_command/{name}.npy").flat[0])
                * (setup.full_width / _FULL_COMMAND),
            )
            for name in names
        ]
    except (KeyError, IndexError, ValueError, DataError) as error:
        raise DataError(f"{folder} is not in RISE's layout: {error}") from None
    if not names:
        raise DataError(f"{camera} has no frames before its finish_time.")
    pose = _base_from_camera(task / "calib" / calibration, serial, setup)
    return _Recording(folder, serial, pinhole, names, grippers, pose)


def _base_from_camera(calibration: Path, serial: str, setup: Setup) -> np.ndarray:
    file = calibration / "extrinsics.npy"
    stored = read_array(file)
    markers = stored.item() if stored.size == 1 else None
    if not isinstance(markers, dict) or serial not in markers:
        raise DataError(f"{file} has no pose for camera {serial}.")
    others = [name for name in markers if name != serial]
    wrist = _choose(setup.wrist_camera, others, _WRIST_CAMERA, "--wrist-camera")
    if setup.wrist_from_tool is None and wrist != _WRIST_CAMERA:
        raise ConfigError(
            f"RISE takes the tool's pose in the wrist camera from its source, not its data. "
            f"Pass it for camera {wrist} as --wrist-from-tool X Y Z QX QY QZ QW."
        )
    poses = [np.asarray(markers[name], float).squeeze() for name in (serial, wrist)]
    if not all(map(is_rigid, poses)):
        raise DataError(f"{file} holds a pose that is not a 4x4 rigid transform.")
    camera_from_marker, wrist_from_marker = poses
    wrist_from_tool = _WRIST_FROM_TOOL if setup.wrist_from_tool is None else setup.wrist_from_tool
    base_from_wrist = _tool_pose(calibration / "tcp.npy") @ invert(wrist_from_tool)
    return base_from_wrist @ wrist_from_marker @ invert(camera_from_marker)


def _choose(given: str | None, serials: list[str], authors: str, option: str) -> str:
    serial = given or (serials[0] if len(serials) == 1 else authors)
    if serial not in serials:
        raise ConfigError(f"Pass {option} with one of these serial numbers: {', '.join(serials)}.")
    return serial


def _tool_pose(path: Path) -> np.ndarray:
    values = read_array(path).ravel()
    if len(values) < 7:
        raise DataError(f"{path} has {len(values)} values, not x, y, z, qw, qx, qy, qz.")
    return pose_from_quaternion(values[:3], values[[4, 5, 6, 3]])


def _stand_in_rig(recordings: list[_Recording]) -> Rig:
    positions = np.array([g.pose[:3, 3] for recording in recordings for g in recording.grippers])
    low, high = positions.min(axis=0) - _WORKSPACE_MARGIN, positions.max(axis=0) + _WORKSPACE_MARGIN
    workspace = Box.parse({"low": low.tolist(), "high": high.tolist()}, "The tool's positions")
    return load_rig().replace(workspace=workspace)


def _convert(rig: Rig, out: Path, recording: _Recording) -> Path:
    path = out / f"{recording.folder.parent.name}_{recording.folder.name}"
    if path.exists():
        return path
    pose, camera = recording.base_from_camera, recording.folder / f"cam_{recording.serial}"
    calibration = {
        "position": pose[:3, 3].tolist(),
        "quaternion_xyzw": quaternion_of(pose).tolist(),
    }
    rig = rig.replace(camera={"base_from_camera": calibration})
    with whole(path) as draft, EpisodeWriter(draft, rig) as episode:
        for step, (name, gripper) in enumerate(
            zip(recording.names, recording.grippers, strict=True)
        ):
            color, depth = (
                read_color(camera / f"color/{name}.png"),
                read_depth(camera / f"depth/{name}.png"),
            )
            if "f" in recording.serial:
                # An L515, which counts quarters of a millimetre.
                depth = depth / np.float32(4000)
            # RISE takes each frame as one step, whenever it was recorded.
            stamp = int(recording.names[0]) // 1000 + 1 + step * STEP
            intrinsics = Intrinsics(color.shape[1], color.shape[0], *recording.pinhole)
            episode.write_observation(
                Observation(Frame(stamp, color, depth, intrinsics), gripper, None)
            )
    return path
