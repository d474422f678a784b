"""Back-projection, crop and voxel averaging, in one pass over the pixels.

Clouds are (N, 6) float32: metres, then colour in 0..1.
"""

import numpy as np
from numba import njit

from ved_core.config import Box
from ved_core.frames import Frame
from ved_core.poses import make_pose
from ved_perception.cells import EMPTY, add_points, find_keys, means, new_cells, with_room

_OPEN3D_MAX_DEPTH = 3.0
_UNMOVED = np.eye(4)


def frame_to_voxels(
    frame: Frame,
    hidden: np.ndarray | None,
    target_from_camera: np.ndarray,
    crop: Box,
    voxel_size: float,
) -> np.ndarray:
    """Return the mean point of each voxel, from the pixels in the crop that are not `hidden`."""
    if hidden is None:
        hidden = np.zeros(frame.depth.shape, bool)
    sums = _sum_frame(
        frame.depth,
        frame.depth_scale,
        frame.color,
        hidden,
        frame.intrinsics.pinhole,
        target_from_camera,
        np.array([crop.low, crop.high], np.float32),
        voxel_size,
    )
    return means(sums, 255)


def frame_to_rise_voxels(frame: Frame, crop: Box, voxel_size: float) -> np.ndarray:
    """Return camera-frame voxels by RISE's rules, which are Open3D's.

    The grid starts half a voxel below the least corner of the whole frame's points, and the crop
    is applied to the means.
    """
    corner = _least_corner(frame.depth, frame.depth_scale, frame.intrinsics.pinhole)
    if not np.isfinite(corner).all():
        return np.empty((0, 6), np.float32)
    origin = corner - voxel_size / 2
    low, high = np.subtract(crop.low, voxel_size), np.add(crop.high, voxel_size)
    high[2] = min(high[2], _OPEN3D_MAX_DEPTH - 1e-5)
    wider = Box.model_construct(low=low - origin, high=high - origin)
    points = frame_to_voxels(frame, None, make_pose(-origin), wider, voxel_size)
    for axis in range(3):
        points[:, axis] += origin[axis]
    return cropped(points, crop)


def cropped(points: np.ndarray, crop: Box, target_from_own: np.ndarray = _UNMOVED) -> np.ndarray:
    """Return the (N, 6) points that are in the crop, once they are moved to its frame."""
    return _inside(points, target_from_own, np.array([crop.low, crop.high], np.float32))


@njit(cache=True, nogil=True)
def color_range(points: np.ndarray) -> tuple[float, float]:
    """Return bounds of the colours that include 0. They are NaN if any value is not finite."""
    low = high = np.float32(0)
    finite = True
    for i in range(len(points)):
        for j in range(3):
            finite &= np.isfinite(points[i, j]) & np.isfinite(points[i, j + 3])
            low, high = min(low, points[i, j + 3]), max(high, points[i, j + 3])
    return (float(low), float(high)) if finite else (np.nan, np.nan)


def voxelize(points: np.ndarray, voxel_size: float) -> np.ndarray:
    """Return the mean of the (N, 6) finite points in each voxel."""
    columns = np.ascontiguousarray(points.T, np.float32)
    keys = np.empty(len(points), np.int64)
    find_keys(columns, voxel_size, keys)
    table, cell_keys, sums = new_cells(len(points))
    table = with_room(table, cell_keys, 0, len(points) // 2 + 1)
    count = add_points(table, cell_keys, sums, 0, keys, columns)
    return means(sums[:count], 1)


@njit(cache=True, nogil=True)
def _inside(points: np.ndarray, pose: np.ndarray, crop: np.ndarray) -> np.ndarray:
    kept, count = np.empty_like(points), 0
    for i in range(len(points)):
        x, y, z, inside = points[i, 0], points[i, 1], points[i, 2], True
        for j in range(3):
            value = np.float32(pose[j, 0] * x + pose[j, 1] * y + pose[j, 2] * z + pose[j, 3])
            inside &= (crop[0, j] <= value) & (value <= crop[1, j])
            kept[count, j], kept[count, j + 3] = value, points[i, j + 3]
        count += inside
    return kept[:count]


@njit(cache=True, nogil=True)
def _least_corner(
    depth: np.ndarray, scale: float, pinhole: tuple[float, float, float, float]
) -> np.ndarray:
    fx, fy, cx, cy = pinhole
    height, width = depth.shape
    slopes = ((np.arange(width) - cx) / fx).astype(np.float32)
    xs, ys, zs = np.full((3, width), np.inf, np.float32)
    for v in range(height):
        slope = np.float32((v - cy) / fy)
        for u in range(width):
            z = np.float32(depth[v, u]) * np.float32(scale)
            seen = (z > 0) & (z < _OPEN3D_MAX_DEPTH)
            xs[u] = slopes[u] * z if seen & (slopes[u] * z < xs[u]) else xs[u]
            ys[u] = slope * z if seen & (slope * z < ys[u]) else ys[u]
            zs[u] = z if seen & (z < zs[u]) else zs[u]
    return np.array([xs.min(), ys.min(), zs.min()], np.float64)


@njit(cache=True, nogil=True)
def _sum_frame(
    depth: np.ndarray,
    scale: float,
    color: np.ndarray,
    hidden: np.ndarray,
    pinhole: tuple[float, float, float, float],
    pose: np.ndarray,
    crop: np.ndarray,
    voxel_size: float,
) -> np.ndarray:
    fx, fy, cx, cy = pinhole
    height, width = depth.shape
    slopes = ((np.arange(width) - cx) / fx).astype(np.float32)
    row, keys = np.empty((6, width), np.float32), np.empty(width, np.int64)
    kept = np.empty(width, np.bool_)
    table, cell_keys, sums = new_cells(depth.size)
    count = 0
    # Each loop over a row has no branch, so that it compiles to vector instructions.
    for v in range(height):
        for u in range(width):
            kept[u] = (depth[v, u] > 0) & ~hidden[v, u]
        for axis in range(3):
            across = np.float32(pose[axis, 0] * scale)
            along = np.float32((pose[axis, 1] * (v - cy) / fy + pose[axis, 2]) * scale)
            offset, low, high = np.float32(pose[axis, 3]), crop[0, axis], crop[1, axis]
            for u in range(width):
                value = (across * slopes[u] + along) * np.float32(depth[v, u]) + offset
                row[axis, u] = value
                kept[u] &= (value >= low) & (value <= high)
        if not kept.any():
            continue
        find_keys(row, voxel_size, keys)
        for u in range(width):
            keys[u] = keys[u] if kept[u] else EMPTY
        pixels = color[v].ravel()
        for u in range(width):
            row[3, u], row[4, u], row[5, u] = pixels[3 * u], pixels[3 * u + 1], pixels[3 * u + 2]
        table = with_room(table, cell_keys, count, width)
        count = add_points(table, cell_keys, sums, count, keys, row)
    return sums[:count]
