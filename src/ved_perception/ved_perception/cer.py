"""The canonical end-effector representation (CER): by default, two fingers and a body. Black."""

from functools import cache

import numpy as np

from ved_core.cloud_config import Cer
from ved_core.poses import transform
from ved_perception.voxels import voxelize
from ved_robot.description import GRIPPER_OPENING

FINGER_THICKNESS = 0.01
FINGER_LENGTH = 0.06
BODY_THICKNESS = 0.01
BREADTH = 0.02
_GRIPPER = Cer()

# A shape's boxes: the way that each moves as the gripper opens, and its bounds on each axis.
_Boxes = tuple[tuple[int, tuple[tuple[float, float], ...]], ...]
_SPAN = GRIPPER_OPENING / 2 + FINGER_THICKNESS
_ACROSS, _ALONG, _ROD = (-BREADTH / 2, BREADTH / 2), (-FINGER_LENGTH, 0), (-0.005, 0.005)
_SHAPES: dict[str, _Boxes] = {
    "gripper": (
        (-1, ((-FINGER_THICKNESS, 0), _ACROSS, _ALONG)),
        (1, ((0, FINGER_THICKNESS), _ACROSS, _ALONG)),
        (0, ((-_SPAN, _SPAN), _ACROSS, (-FINGER_LENGTH - BODY_THICKNESS, -FINGER_LENGTH))),
    ),
    "point": ((0, (_ROD, _ROD, _ROD)),),
    # They are all black, so only their lengths tell the axes apart.
    "axes": (
        (0, ((0, 0.05), _ROD, _ROD)),
        (0, (_ROD, (0, 0.03), _ROD)),
        (0, (_ROD, _ROD, (-0.07, 0))),
    ),
}


def cer_points(
    pose: np.ndarray, width: float, voxel_size: float, cer: Cer = _GRIPPER
) -> np.ndarray:
    """Return the CER as (N, 6) voxels, in the frame that the gripper's `pose` is given in."""
    points, sides = _template(cer, voxel_size / 2)
    opened = points.copy()
    opened[:, 0] += sides * width / 2
    return voxelize(transform(pose, opened), voxel_size)


@cache
def _template(cer: Cer, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """Return points that fill the closed shape, and the way that each moves as it opens."""
    if cer.shape == "template":
        finger = np.reshape(cer.finger, (-1, 3))
        parts = [(-1, finger * (-1, 1, 1)), (1, finger), (0, np.reshape(cer.body, (-1, 3)))]
    else:
        parts = [(side, _filled(bounds, spacing)) for side, bounds in _SHAPES[cer.shape]]
    points = np.concatenate([part for _, part in parts])
    sides = np.concatenate([np.full(len(part), side) for side, part in parts])
    return np.pad(points, ((0, 0), (0, 3))).astype(np.float32), sides


def _filled(bounds: tuple[tuple[float, float], ...], spacing: float) -> np.ndarray:
    axes = [_centres(low, high, spacing) for low, high in bounds]
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)


def _centres(low: float, high: float, spacing: float) -> np.ndarray:
    edges = np.linspace(low, high, max(1, round((high - low) / spacing)) + 1)
    return (edges[:-1] + edges[1:]) / 2
