"""The canonical end-effector representation (CER): two fingers and a body, all black."""

from functools import cache

import numpy as np

from ved_core.poses import transform
from ved_perception.voxels import voxelize
from ved_robot.description import GRIPPER_OPENING

FINGER_THICKNESS = 0.01
FINGER_LENGTH = 0.06
BODY_THICKNESS = 0.01
BREADTH = 0.02


def cer_points(pose: np.ndarray, width: float, voxel_size: float) -> np.ndarray:
    """Return the CER as (N, 6) voxels, in the frame that the gripper's `pose` is given in."""
    points, sides = _template(voxel_size / 2)
    opened = points.copy()
    opened[:, 0] += sides * width / 2
    return voxelize(transform(pose, opened), voxel_size)


@cache
def _template(spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """Return points that fill the closed gripper, and the way that each moves as it opens."""
    span = GRIPPER_OPENING / 2 + FINGER_THICKNESS
    across, along = (-BREADTH / 2, BREADTH / 2), (-FINGER_LENGTH, 0)
    boxes = {
        -1: ((-FINGER_THICKNESS, 0), across, along),
        1: ((0, FINGER_THICKNESS), across, along),
        0: ((-span, span), across, (-FINGER_LENGTH - BODY_THICKNESS, -FINGER_LENGTH)),
    }
    filled = []
    for bounds in boxes.values():
        axes = [_centres(low, high, spacing) for low, high in bounds]
        filled.append(np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3))
    sides = np.repeat(list(boxes), [len(points) for points in filled])
    return np.pad(np.concatenate(filled), ((0, 0), (0, 3))).astype(np.float32), sides


def _centres(low: float, high: float, spacing: float) -> np.ndarray:
    edges = np.linspace(low, high, max(1, round((high - low) / spacing)) + 1)
    return (edges[:-1] + edges[1:]) / 2
