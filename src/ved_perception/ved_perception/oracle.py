"""The VED paper's oracle: the whole robot in the CER's place, as the rig's camera would see it.

The joints follow from the gripper's pose, so a hand's demonstration can show a robot too.
"""

from functools import cache

import numpy as np

from ved_core.config import Box
from ved_core.frames import Frame, Intrinsics
from ved_core.poses import invert
from ved_core.rig import Rig
from ved_core.topics import GRIPPER_FRAME
from ved_perception.raster import rasterize
from ved_perception.voxels import frame_to_voxels
from ved_robot.kinematics import Kinematics
from ved_robot.mesh import robot_mesh

# A RealSense's field of view, with pixels half a voxel wide at this distance.
_HALF_VIEW, _DISTANCE = np.array([0.52, 0.39]), 0.8


class RobotDrawer:
    def __init__(self, rig: Rig, crop: Box, voxel_size: float) -> None:
        self._crop, self._voxel_size = crop, voxel_size
        self._kinematics, self._home = Kinematics(rig.arm), np.array(rig.arm.home)
        self._base_from_camera = rig.camera.base_from_camera.matrix()
        links, self._robot = enumerate(self._kinematics.links), robot_mesh(rig.arm)
        self._gripper = self._robot.only([n for n, name in links if name.startswith(GRIPPER_FRAME)])
        focal = 2 * _DISTANCE / voxel_size
        width, height = (2 * focal * _HALF_VIEW).astype(int).tolist()
        self._camera = Intrinsics(width, height, focal, focal, width / 2, height / 2)

    def __call__(self, pose: np.ndarray, width: float) -> np.ndarray:
        """Return (N, 6) base-frame voxels. For a pose out of reach, they are the gripper alone."""
        kinematics = self._kinematics
        if (joints := kinematics.solve(pose, self._home)) is not None:
            mesh, links = self._robot, kinematics.link_poses(joints, width)
        else:
            carried = pose @ invert(kinematics.gripper_pose(self._home))
            mesh, links = self._gripper, carried @ kinematics.link_poses(self._home, width)
        raster = rasterize(mesh, invert(self._base_from_camera) @ links, self._camera)
        drawn = raster.nearness > 0
        color, depth = np.zeros((*drawn.shape, 3), np.uint8), np.zeros_like(raster.nearness)
        color[drawn] = 255 * mesh.colors[raster.faces[drawn]]
        depth[drawn] = 1 / raster.nearness[drawn]
        frame = Frame(0, color, depth, self._camera)
        return frame_to_voxels(frame, None, self._base_from_camera, self._crop, self._voxel_size)


robot_drawer = cache(RobotDrawer)
