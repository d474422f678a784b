"""The robot exactly as a camera would see it, with none of a mask's margins."""

from dataclasses import dataclass

import cv2
import numpy as np

from ved_core.frames import Frame, Intrinsics
from ved_core.poses import invert
from ved_core.rig import Arm
from ved_perception.masks import DEPTH_TOLERANCE
from ved_perception.raster import rasterize
from ved_robot.kinematics import Kinematics
from ved_robot.mesh import robot_mesh


@dataclass(frozen=True)
class Outline:
    """(H, W) images of the robot. `depth` and `links` mean nothing outside `mask`."""

    mask: np.ndarray
    depth: np.ndarray
    links: np.ndarray

    def gaps(self, frame: Frame) -> np.ndarray:
        """Return how far behind the robot each reading is, or NaN where either is missing."""
        measured = frame.depth * np.float32(frame.depth_scale)
        usable = self.mask & np.isfinite(measured) & (measured > 0)
        return np.where(usable, measured - self.depth, np.nan)

    def visible_in(self, frame: Frame) -> np.ndarray:
        """Return the mask, less whatever hides the robot."""
        return self.mask & ~(self.gaps(frame) < -DEPTH_TOLERANCE)

    def interior(self) -> np.ndarray:
        """Return the mask without its rim, where depth cameras are poor."""
        return cv2.erode(self.mask.view(np.uint8), np.ones((7, 7), np.uint8)).astype(bool)


class Outliner:
    def __init__(self, arm: Arm) -> None:
        self.kinematics, self.mesh = Kinematics(arm), robot_mesh(arm)

    def __call__(
        self, camera: Intrinsics, base_from_camera: np.ndarray, joints: np.ndarray, width: float
    ) -> Outline:
        camera_from_links = invert(base_from_camera) @ self.kinematics.link_poses(joints, width)
        raster = rasterize(self.mesh, camera_from_links, camera)
        mask = raster.nearness > 0
        links = self.mesh.parts[self.mesh.faces[np.where(mask, raster.faces, 0), 0]]
        return Outline(mask, 1 / np.where(mask, raster.nearness, 1), links)
