"""Embodiment canonicalization: a frame's scene without the robot, plus the CER.

Training, evaluation, the node and `ved canonicalize` all come through here.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np

from ved_core.cloud_config import CloudConfig
from ved_core.config import Box
from ved_core.errors import DataError
from ved_core.frames import Frame, GripperState, Intrinsics, Observation, size_of
from ved_core.poses import invert, transform
from ved_core.rig import Rig
from ved_perception.cer import cer_points
from ved_perception.masks import RobotMasker, dilate
from ved_perception.oracle import robot_drawer
from ved_perception.table import TABLE_MARGIN, levelled, sample_points
from ved_perception.voxels import frame_to_rise_voxels, frame_to_voxels

_UNMOVED = np.eye(4)


@dataclass(frozen=True)
class Scene:
    """A frame's (N, 6) voxels without the CER, in the configured frame.

    Attributes:
        base_from_camera: The calibration, corrected by the table if `levelled`.
    """

    points: np.ndarray
    base_from_camera: np.ndarray
    levelled: bool


class Canonicalizer:
    """Turns a rig's observations into a model's input.

    Args:
        mask: Whether to remove the robot. By default, as the model was trained.
    """

    def __init__(self, config: CloudConfig, rig: Rig, *, mask: bool | None = None) -> None:
        self.config, self._rig = config, rig
        self._calibration = rig.camera.base_from_camera.matrix()
        self._crop = kept_region(config, rig.table_height)
        masked = config.embodiment.masked if mask is None else mask
        self._masker = RobotMasker(rig.arm) if masked else None
        self.needs_gripper = masked or config.embodiment.has_cer

    def __call__(self, observation: Observation) -> np.ndarray:
        """Return the (N, 6) cloud in the configured frame."""
        return self.with_cer(self.scene(observation), observation.gripper)

    def warm_up(self) -> None:
        """Load the compiled code now, so that the first real frame is not late."""
        camera, gripper = Intrinsics(2, 2, 1, 1, 1, 1), GripperState(np.eye(4), 0)
        append_cer(np.empty((0, 6), np.float32), gripper.pose, gripper.width, self.config)
        for dtype, mask in product((np.uint16, np.float32), (None, np.zeros((2, 2), bool))):
            frame = Frame(0, np.zeros((2, 2, 3), np.uint8), np.ones((2, 2), dtype), camera)
            with suppress(DataError):
                self.scene(Observation(frame, gripper, np.zeros(6)), mask)

    def scene(self, observation: Observation, mask: np.ndarray | None = None) -> Scene:
        """`mask` is this very frame's, from elsewhere, and adds to the rendered one, if any."""
        frame = observation.frame
        base_from_camera, found = self._calibration, False
        if self.config.table_margin is not None:
            base_from_camera, found = levelled(
                base_from_camera, sample_points(frame), self._rig.table_height, self.config.crop
            )
        if self._masker is not None:
            if observation.joints is None or observation.gripper is None:
                raise DataError("A rendered mask needs the arm's joints and the gripper's width.")
            width = observation.gripper.width
            rendered = self._masker(frame, base_from_camera, observation.joints, width)
            mask = rendered if mask is None else rendered | mask
        target_from_camera = base_from_camera if self.config.frame == "base" else np.eye(4)
        points = scene_voxels(frame, mask, target_from_camera, self._crop, self.config)
        return Scene(points, base_from_camera, found)

    def with_cer(self, scene: Scene, gripper: GripperState | None) -> np.ndarray:
        if not self.config.embodiment.has_cer:
            return scene.points
        if gripper is None:
            raise DataError("The CER needs the gripper's pose and width, and there are none.")
        pose = model_from_base(self.config, scene.base_from_camera) @ gripper.pose
        return append_cer(scene.points, pose, gripper.width, self.config)


def canonicalize_in_camera_frame(
    frame: Frame, mask: np.ndarray, gripper: GripperState, config: CloudConfig, rig: Rig | None
) -> np.ndarray:
    """Return the cloud for a given mask and a camera-frame gripper. A rig's table is removed."""
    points = scene_voxels(frame, mask, np.eye(4), config.crop, config)
    if rig is not None:
        calibration = rig.camera.base_from_camera.matrix()
        pose, _ = levelled(calibration, sample_points(frame), rig.table_height, rig.workspace)
        points = points[transform(pose, points)[:, 2] >= rig.table_height + TABLE_MARGIN]
        if not len(points):
            raise DataError("The crop leaves no points above the rig's table.")
    return append_cer(points, gripper.pose, gripper.width, config)


def model_from_base(config: CloudConfig, base_from_camera: np.ndarray) -> np.ndarray:
    """Return the transform into the frame that a model's clouds and poses are in."""
    return np.eye(4) if config.frame == "base" else invert(base_from_camera)


def kept_region(config: CloudConfig, table_height: float) -> Box:
    """Return the crop, less the table if that is dropped."""
    if config.table_margin is None:
        return config.crop
    x, y, z = config.crop.low
    return config.crop.replace(low=(x, y, max(z, table_height + config.table_margin)))


def scene_voxels(
    frame: Frame,
    mask: np.ndarray | None,
    target_from_camera: np.ndarray,
    crop: Box,
    config: CloudConfig,
) -> np.ndarray:
    """Return the voxels in `crop` that lie outside the dilated mask. There is at least one."""
    if mask is not None:
        if mask.shape != frame.depth.shape:
            raise DataError(f"The mask is {size_of(mask)} but depth is {size_of(frame.depth)}.")
        mask = dilate(mask, config)
    if config.grid == "rise":
        points = frame_to_rise_voxels(frame, crop, config.voxel_size)
    else:
        points = frame_to_voxels(frame, mask, target_from_camera, crop, config.voxel_size)
    if not len(points):
        seen = transform(target_from_camera, sample_points(frame))
        found = "The depth image has no readings."
        if len(seen):
            middle = tuple(np.median(seen, axis=0).round(2).tolist())
            found = f"The scene's middle is at {middle} m. Check the crop and the calibration."
        raise DataError(f"The crop {crop} in the {config.frame} frame leaves no points. {found}")
    return points


def append_cer(
    points: np.ndarray,
    pose: np.ndarray,
    width: float,
    config: CloudConfig,
    moved: np.ndarray = _UNMOVED,
) -> np.ndarray:
    """`points` and `pose` are in the configured frame, or have been `moved` from it."""
    if config.cer.rig is None:
        return np.concatenate([points, cer_points(pose, width, config.voxel_size, config.cer)])
    robot = robot_drawer(config.cer.rig, config.crop, config.voxel_size)
    return np.concatenate([points, transform(moved, robot(invert(moved) @ pose, width))])
