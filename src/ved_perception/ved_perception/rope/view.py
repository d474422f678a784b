"""Between pixels and the table's coordinates, for a calibrated camera at any angle."""

from dataclasses import dataclass

import numpy as np

from ved_core.errors import ConfigError
from ved_core.frames import Intrinsics
from ved_core.lens import camera_matrix
from ved_core.poses import invert


@dataclass(frozen=True)
class Plane:
    """A level plane as the camera sees it. `image_from_plane` is a (3, 3) homography."""

    image_from_plane: np.ndarray
    camera: Intrinsics

    def to_image(self, points: np.ndarray) -> np.ndarray:
        return _apply(self.image_from_plane, points)

    def from_image(self, pixels: np.ndarray) -> np.ndarray:
        return _apply(np.linalg.inv(self.image_from_plane), pixels)

    def in_view(self, pixels: np.ndarray) -> np.ndarray:
        size = np.array([self.camera.width, self.camera.height])
        return np.asarray(((pixels > -0.5) & (pixels < size - 0.5)).all(axis=-1))

    def pixels_per_metre(self, point: np.ndarray) -> float:
        """Return the scale for a round thing at `point`, which no slant foreshortens."""
        depth = self.image_from_plane[2] @ (*point, 1)
        if not depth > 0:
            raise ConfigError("The table is behind the camera. Check camera.base_from_camera.")
        return float(np.sqrt(self.camera.fx * self.camera.fy) / depth)


def plane_at(height: float, base_from_camera: np.ndarray, camera: Intrinsics) -> Plane:
    if not base_from_camera[2, 3] > height:
        raise ConfigError(
            f"The camera is at z = {base_from_camera[2, 3]:.3f} m, and must be above "
            f"{height:.3f} m. Check camera.base_from_camera and table_height."
        )
    projection = camera_matrix(camera) @ invert(base_from_camera)[:3]
    return Plane(projection @ np.array([[1, 0, 0], [0, 1, 0], [0, 0, height], [0, 0, 1]]), camera)


def _apply(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return np.asarray(mapped[..., :2] / mapped[..., 2:])
