"""Moves depth into the colour camera.

The SDK's own alignment is not used: on x86 it leaves out the colour lens's Brown-Conrady
distortion, so its depth and colour disagree, and it keeps z as the depth lens measured it.
"""

import numpy as np
from numba import njit

from ved_core.frames import Intrinsics


def align_depth(
    counts: np.ndarray,
    scale: float,
    depth: Intrinsics,
    color: Intrinsics,
    color_from_depth: np.ndarray,
) -> np.ndarray:
    """Return uint16 millimetres as a pinhole camera sees them, from another's `scale` metres."""
    aligned = np.zeros((color.height, color.width), np.uint16)
    _splat(counts, scale, depth.pinhole, color.pinhole, color_from_depth, aligned)
    return aligned


@njit(cache=True, nogil=True, error_model="numpy")
def _splat(
    counts: np.ndarray,
    scale: float,
    depth: tuple[float, float, float, float],
    color: tuple[float, float, float, float],
    pose: np.ndarray,
    aligned: np.ndarray,
) -> None:
    """Each reading covers the pixels under its own, and the nearest reading wins."""
    height, width = aligned.shape
    # A little more than half a pixel, so that a slanted surface has no cracks.
    across, down = 0.6 * color[0] / depth[0], 0.6 * color[1] / depth[1]
    for v in range(counts.shape[0]):
        for u in range(counts.shape[1]):
            z = counts[v, u] * scale
            if z == 0:
                continue
            x, y = (u - depth[2]) / depth[0] * z, (v - depth[3]) / depth[1] * z
            far = pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3]
            if not 0.001 <= far <= 65.535:
                continue
            column = (pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3]) / far
            row = (pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3]) / far
            column, row = column * color[0] + color[2], row * color[1] + color[3]
            left, right = int(np.ceil(column - across)), int(np.ceil(column + across))
            top, bottom = int(np.ceil(row - down)), int(np.ceil(row + down))
            millimetres = round(1000 * far)
            for i in range(max(0, top), min(height, bottom)):
                for j in range(max(0, left), min(width, right)):
                    if aligned[i, j] == 0 or millimetres < aligned[i, j]:
                        aligned[i, j] = millimetres
