"""Poses are (4, 4) matrices. `a_from_b` maps points in b to points in a. Quaternions are xyzw."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from ved_core.errors import DataError

# Half a turn about z, which maps a parallel gripper onto itself.
HALF_TURN = np.diag([-1.0, -1.0, 1.0, 1.0])


def make_pose(position: ArrayLike = (0, 0, 0), rotation: ArrayLike | None = None) -> np.ndarray:
    """Return (..., 4, 4) poses from (..., 3) positions and (..., 3, 3) rotations."""
    pose = np.tile(np.eye(4), (*np.shape(position)[:-1], 1, 1))
    pose[..., :3, 3] = position
    if rotation is not None:
        pose[..., :3, :3] = rotation
    return pose


def pose_from_quaternion(position: ArrayLike, quaternion: ArrayLike) -> np.ndarray:
    """Return (..., 4, 4) poses, refusing values that are not finite or not a rotation."""
    position, quaternion = np.asarray(position, float), np.asarray(quaternion, float)
    if not (np.isfinite(position).all() and np.isfinite(quaternion).all()):
        raise DataError("A pose holds a value that is not finite (NaN or infinity).")
    error = np.abs(np.linalg.norm(quaternion, axis=-1) - 1).max()
    if error > 0.02:
        raise DataError(f"A pose's quaternion (x y z w) must have length 1; it is {error:.3g} off.")
    return make_pose(position, Rotation.from_quat(quaternion).as_matrix())


def quaternion_of(pose: np.ndarray) -> np.ndarray:
    return np.asarray(Rotation.from_matrix(pose[..., :3, :3]).as_quat())


def turned_about_z(position: ArrayLike, yaw: float) -> np.ndarray:
    c, s = np.cos(yaw), np.sin(yaw)
    return make_pose(position, [[c, -s, 0], [s, c, 0], [0, 0, 1]])


def pointing_down(position: ArrayLike, yaw: float) -> np.ndarray:
    """Return a gripper pose with z down, whose opening direction is `yaw` from the base's x."""
    return np.asarray(turned_about_z(position, yaw) * (1, -1, -1, 1))


def invert(pose: np.ndarray) -> np.ndarray:
    rotation = pose[:3, :3].T
    return make_pose(-rotation @ pose[:3, 3], rotation)


def transform(a_from_b: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return (N, 3 or more) points moved from b to a. Further columns, such as colour, stay."""
    moved = points.copy()
    moved[:, :3] = points[:, :3] @ a_from_b[:3, :3].T + a_from_b[:3, 3]
    return moved


def is_rigid(poses: np.ndarray) -> bool:
    """Return whether all of (..., 4, 4) are finite rotations with translations."""
    if poses.shape[-2:] != (4, 4) or not np.isfinite(poses).all():
        return False
    rotations = poses[..., :3, :3]
    skew = np.abs(rotations @ rotations.swapaxes(-1, -2) - np.eye(3))
    return bool((skew < 1e-3).all() and (np.linalg.det(rotations) > 0).all())
