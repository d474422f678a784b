"""The VED paper's action distance (appendix III)."""

import numpy as np

# About a finger's length, so a turn counts as much as the displacement that it causes.
METRES_PER_RADIAN = 0.06


def pose_distance(a: np.ndarray, b: np.ndarray, symmetric: bool = False) -> np.ndarray:
    """Return translation plus weighted geodesic rotation, between (..., 4, 4) poses.

    Args:
        symmetric: A pose is as good as itself turned half a turn about its z axis.
    """
    cosines = (a[..., :3, :3] * b[..., :3, :3]).sum(axis=-2)
    across = cosines[..., 0] + cosines[..., 1]
    trace = (np.abs(across) if symmetric else across) + cosines[..., 2]
    angle = np.arccos(np.clip((trace - 1) / 2, -1, 1))
    return np.linalg.norm(a[..., :3, 3] - b[..., :3, 3], axis=-1) + METRES_PER_RADIAN * angle
