"""Straight-line motion between poses, compiled because the guard and training run it in loops."""

import numpy as np
from numba import njit


@njit(cache=True)
def rotation_about(axis: np.ndarray, angle: float) -> np.ndarray:
    """Return the (3, 3) rotation by `angle` about a unit `axis`."""
    x, y, z = axis
    cross = np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
    rotation = np.sin(angle) * cross + (1 - np.cos(angle)) * np.outer(axis, axis)
    for i in range(3):
        rotation[i, i] += np.cos(angle)
    return np.asarray(rotation)


@njit(cache=True)
def turned(rotation: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Return `pose` turned about its own origin by a `rotation` given in the parent frame."""
    result = pose.copy()
    for i in range(3):
        for j in range(3):
            result[i, j] = (
                rotation[i, 0] * pose[0, j]
                + rotation[i, 1] * pose[1, j]
                + rotation[i, 2] * pose[2, j]
            )
    return result


@njit(cache=True)
def _turn_between(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the axis and angle of the shortest turn from `start` to `end`."""
    r = np.zeros((3, 3))
    for i in range(3):
        for j in range(3):
            for k in range(3):
                r[i, j] += end[i, k] * start[j, k]
    axis = np.array([r[2, 1] - r[1, 2], r[0, 2] - r[2, 0], r[1, 0] - r[0, 1]])
    sine, cosine = np.sqrt((axis**2).sum()) / 2, (np.trace(r) - 1) / 2
    if cosine < -0.5:
        # Near a half turn the skew part vanishes, and the symmetric part holds the axis.
        outer = (r + r.T) / 2 - cosine * np.eye(3)
        column = outer[np.argmax(np.diag(outer))]
        axis = column * (1.0 if (column * axis).sum() >= 0 else -1.0)
    return axis / max(np.sqrt((axis**2).sum()), 1e-300), np.arctan2(sine, cosine)


@njit(cache=True)
def separation(start: np.ndarray, end: np.ndarray) -> tuple[float, float]:
    """Return the distance and the angle between two poses."""
    return np.sqrt(((end[:3, 3] - start[:3, 3]) ** 2).sum()), _turn_between(start, end)[1]


@njit(cache=True)
def interpolate(start: np.ndarray, end: np.ndarray, fraction: float) -> np.ndarray:
    """Return the pose `fraction` of the way: linear in position, SLERP in rotation."""
    axis, angle = _turn_between(start, end)
    pose = turned(rotation_about(axis, fraction * angle), start)
    pose[:3, 3] += fraction * (end[:3, 3] - start[:3, 3])
    return pose


@njit(cache=True)
def straight_path(
    start: np.ndarray, end: np.ndarray, max_step: float, max_turn: float
) -> np.ndarray:
    """Return the fewest equal steps (N, 4, 4) within both limits, without `start`, with `end`."""
    distance, angle = separation(start, end)
    count = max(1, int(np.ceil(max(distance / max_step, angle / max_turn))))
    path = np.empty((count, 4, 4))
    for step in range(count):
        path[step] = interpolate(start, end, (step + 1) / count)
    return path
