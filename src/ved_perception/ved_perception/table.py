"""Corrects a camera's calibrated height and tilt with the table that it sees.

A calibration that is good to 3 mm and 0.3 degrees still misplaces the table by several
millimetres, which is enough to press a gripper into a dish.
"""

import numpy as np
from numba import njit

from ved_core.config import Box
from ved_core.frames import Frame
from ved_core.motion import rotation_about, turned
from ved_core.poses import transform

# Points less than this above the table count as table, unless a model says otherwise.
TABLE_MARGIN = 0.008

# The fit starts with the points in the widest band about the rig's table, and narrows.
_BANDS = (0.03, 0.015, 0.008, 0.005, 0.004)
_SAMPLES = 5000
_MIN_INLIERS = 200
# A fit is trusted only if its points spread this far each way (one deviation), and it tilts less.
_MIN_SPREAD = 0.06
_MAX_TILT = np.radians(3)


def sample_points(frame: Frame) -> np.ndarray:
    """Return a few thousand (N, 3) points in the optical frame, from an even grid of pixels."""
    stride = max(1, round((frame.depth.size / _SAMPLES) ** 0.5))
    depth = frame.depth[::stride, ::stride] * frame.depth_scale
    v, u = np.nonzero(np.isfinite(depth) & (depth > 0))
    fx, fy, cx, cy = frame.intrinsics.pinhole
    z = depth[v, u]
    return np.stack([(stride * u - cx) * z / fx, (stride * v - cy) * z / fy, z], axis=1)


def levelled(
    base_from_camera: np.ndarray, points: np.ndarray, table_height: float, area: Box
) -> tuple[np.ndarray, bool]:
    """Return the calibration, and whether a table in the camera-frame points has corrected it."""
    plane = _fit_plane(transform(base_from_camera, points), table_height, area)
    if plane is None:
        return base_from_camera, False
    centre, normal = plane
    axis = np.array([normal[1], -normal[0], 0.0])
    sine = np.linalg.norm(axis)
    pose = turned(rotation_about(axis / max(sine, 1e-300), np.arcsin(sine)), base_from_camera)
    pose[2, 3] = table_height + (base_from_camera[:3, 3] - centre) @ normal
    return pose, True


def _fit_plane(
    points: np.ndarray, table_height: float, area: Box
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return a point on the table and its normal, from the base-frame points over `area`."""
    over = np.all((points[:, :2] >= area.low[:2]) & (points[:, :2] <= area.high[:2]), axis=1)
    points = np.ascontiguousarray(points[over, :3], float)
    centre, normal = np.array([0, 0, table_height], float), np.array([0.0, 0, 1])
    for band in _BANDS:
        count, centre, covariance = _moments(points, centre, normal, band)
        if count < _MIN_INLIERS:
            return None
        variances, axes = np.linalg.eigh(covariance)
        normal = axes[:, 0] * np.sign(axes[2, 0])
    trusted = variances[1] >= _MIN_SPREAD**2 and normal[2] >= np.cos(_MAX_TILT)
    return (centre, normal) if trusted else None


@njit(cache=True, nogil=True, error_model="numpy")
def _moments(
    points: np.ndarray, centre: np.ndarray, normal: np.ndarray, band: float
) -> tuple[int, np.ndarray, np.ndarray]:
    """Return the count, mean and covariance of the points within `band` of a plane."""
    count, first, second = 0, np.zeros(3), np.zeros((3, 3))
    level = (centre * normal).sum()
    for p in points:
        if abs(p[0] * normal[0] + p[1] * normal[1] + p[2] * normal[2] - level) < band:
            count += 1
            for i in range(3):
                first[i] += p[i]
                for j in range(3):
                    second[i, j] += p[i] * p[j]
    mean = first / count
    return count, mean, second / count - np.outer(mean, mean)
