"""Which pixels show the robot."""

import numpy as np
from numba import njit

from ved_core.cloud_config import CloudConfig
from ved_core.errors import DataError
from ved_core.frames import Frame
from ved_core.poses import invert
from ved_core.rig import Arm
from ved_core.topics import GRIPPER_FRAME
from ved_perception.raster import rasterize
from ved_robot.kinematics import Kinematics
from ved_robot.mesh import robot_mesh

# A reading this far from the robot's surface is something else.
DEPTH_TOLERANCE = 0.04
# Close to the camera, a calibration error can outgrow the dilation, so links are drawn this much
# thicker. The fingers are not, since that would hide what they hold.
MARGIN = 0.012


class RobotMasker:
    """Renders the robot's mask from its model and joint state."""

    def __init__(self, arm: Arm) -> None:
        self._kinematics = Kinematics(arm)
        links, mesh = list(enumerate(self._kinematics.links)), robot_mesh(arm)
        gripper = [part for part, name in links if name.startswith(GRIPPER_FRAME)]
        body = [part for part in gripper if "inner_finger" not in self._kinematics.links[part]]
        self._robot = mesh.grown((part for part, _ in links if part not in gripper), MARGIN)
        self._around_gripper = mesh.only(body).grown(body, MARGIN)

    def __call__(
        self, frame: Frame, base_from_camera: np.ndarray, joints: np.ndarray, width: float
    ) -> np.ndarray:
        """Return (H, W), true on the robot."""
        if not np.isfinite(joints).all():
            raise DataError("The joint state holds a value that is not finite.")
        camera_from_links = invert(base_from_camera) @ self._kinematics.link_poses(joints, width)
        robot, around_gripper = (
            rasterize(mesh, camera_from_links, frame.intrinsics).nearness
            for mesh in (self._robot, self._around_gripper)
        )
        return _mask(robot, around_gripper, frame.depth, frame.depth_scale)


def dilate(mask: np.ndarray, config: CloudConfig) -> np.ndarray:
    """Return an (H, W) boolean mask grown by the configured disc or square."""
    size = config.dilation_px
    if config.dilation == "disc":
        rows = np.arange(-size, size + 1)
        right = np.sqrt(size**2 - rows**2).astype(np.int64)
        left = right
    else:
        # An even square has no middle pixel; like OpenCV's, it reaches further down and right.
        rows = np.arange(size) - (size - 1) // 2
        left, right = np.full(size, (size - 1) // 2), np.full(size, size // 2)
    return _paint_runs(mask, rows, left, right)


@njit(cache=True, nogil=True)
def _mask(robot: np.ndarray, around: np.ndarray, depth: np.ndarray, scale: float) -> np.ndarray:
    """Take the robot's outline, less what is in front of it.

    The task lies just behind the gripper, so its margin takes only readings at its own depth.
    """
    mask, tolerance = np.empty(depth.shape, np.bool_), np.float32(DEPTH_TOLERANCE)
    for v in range(depth.shape[0]):
        for u in range(depth.shape[1]):
            z = depth[v, u] * np.float32(scale)
            in_front = (z > 0) & ((z + tolerance) * robot[v, u] < 1)
            on_gripper = abs(z * around[v, u] - 1) < tolerance * around[v, u]
            mask[v, u] = (robot[v, u] > 0) & ~in_front | on_gripper
    return mask


@njit(cache=True, nogil=True)
def _paint_runs(
    mask: np.ndarray, rows: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Copy each horizontal run of the mask to nearby rows, lengthened at both ends."""
    height, width = mask.shape
    grown = np.zeros_like(mask)
    for v in range(height):
        start = -1
        for u in range(width + 1):
            if u < width and mask[v, u]:
                start = u if start < 0 else start
            elif start >= 0:
                for k in range(len(rows)):
                    if 0 <= v + rows[k] < height:
                        grown[v + rows[k], max(0, start - left[k]) : u + right[k]] = True
                start = -1
    return grown
