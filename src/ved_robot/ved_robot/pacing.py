"""How long a way through joint space takes within the rig's speed limits."""

from itertools import pairwise

import numpy as np

from ved_core.motion import separation
from ved_core.rig import Limits
from ved_robot.kinematics import Kinematics


def least_seconds(way: np.ndarray, kinematics: Kinematics, limits: Limits) -> np.ndarray:
    """Return the least time for each of the steps between (N, 6) joints."""
    moves = np.array([separation(*pair) for pair in pairwise(map(kinematics.gripper_pose, way))])
    turns = np.abs(np.diff(way, axis=0)).max(axis=1)
    speeds = (limits.speed, limits.angular_speed, limits.joint_speed)
    return np.asarray((np.column_stack([moves, turns]) / speeds).max(axis=1))
