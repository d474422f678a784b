"""Removes lens distortion where frames enter, so that everything later has a pinhole camera."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from ved_core.errors import DataError
from ved_core.frames import Frame, Intrinsics

# ROS's models, and how many coefficients each may have.
_MODELS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}


@dataclass(frozen=True)
class Lens:
    """(H, W) float32 each: the column and the row that show each pinhole pixel's ray."""

    columns: np.ndarray
    rows: np.ndarray

    def undistort(self, frame: Frame) -> Frame:
        """Keep the intrinsics. What the lens did not see is black, with no reading."""
        return replace(frame, color=self.color(frame.color), depth=self.depth(frame.depth))

    def mask(self, image: np.ndarray) -> np.ndarray:
        return self.depth(image.view(np.uint8)) > 0

    def distorted(self, pixels: np.ndarray) -> np.ndarray:
        """Return where (N, 2) pinhole pixels are in the camera's own image."""
        u, v = np.rint(pixels).clip(0, np.subtract(self.rows.shape[::-1], 1)).astype(int).T
        return pixels + np.column_stack([self.columns[v, u] - u, self.rows[v, u] - v])

    def color(self, image: np.ndarray) -> np.ndarray:
        return cv2.remap(image, self.columns, self.rows, cv2.INTER_LINEAR)

    def depth(self, image: np.ndarray) -> np.ndarray:
        # Blending depths would put points in the air between an edge's two sides.
        return cv2.remap(image, self.columns, self.rows, cv2.INTER_NEAREST)


@lru_cache(maxsize=2)
def ros_lens(camera: Intrinsics, model: str, coefficients: tuple[float, ...]) -> Lens | None:
    """Return the lens that a CameraInfo describes, or None if it does not distort."""
    # A fisheye with zero coefficients is still no pinhole.
    if model != "equidistant" and not any(coefficients):
        return None
    if len(coefficients) not in _MODELS.get(model, ()) or not np.isfinite(coefficients).all():
        raise DataError(
            f"The camera info has distortion '{model}' with coefficients {list(coefficients)}. "
            f"ved can undo {', '.join(_MODELS)}; rectify other images first."
        )
    make = (cv2.fisheye if model == "equidistant" else cv2).initUndistortRectifyMap
    matrix, size = camera_matrix(camera), (camera.width, camera.height)
    maps = make(matrix, np.array(coefficients), np.eye(3), matrix, size, cv2.CV_32FC1)
    return Lens(*maps)


def camera_matrix(camera: Intrinsics) -> np.ndarray:
    return np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]], float)


def project(points: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """Return the (..., 2) columns and rows of (..., 3) points in the optical frame."""
    return points[..., :2] / points[..., 2:] * (camera.fx, camera.fy) + (camera.cx, camera.cy)


def rays_of(pixels: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """Return the (..., 3) points at a depth of one metre that (..., 2) pixels show."""
    fx, fy, cx, cy = camera.pinhole
    return np.concatenate([(pixels - (cx, cy)) / (fx, fy), np.ones_like(pixels[..., :1])], axis=-1)
