"""Where a rope could lie unseen: behind a can, under anything else, or out of the image."""

import cv2
import numpy as np

from ved_perception.rope.color import MIN_CONTRAST
from ved_perception.rope.curves import Centreline, lookup
from ved_perception.rope.view import Plane


class Cover:
    """Takes the colours beside the visible rope for the bare table's."""

    def __init__(
        self, image: np.ndarray, line_px: Centreline, outlines: list[np.ndarray], plane: Plane
    ) -> None:
        self._image, self._plane = image, plane
        self._cans = np.zeros(image.shape[:2], np.uint8)
        for outline in outlines:
            cv2.fillConvexPoly(self._cans, outline, (1,))
        points = line_px.points[line_px.seen][::4]
        across = np.gradient(points, axis=0)[:, ::-1] * (1, -1)
        across *= 2 * line_px.width / (np.linalg.norm(across, axis=1, keepdims=True) + 1e-9)
        beside = lookup(image, np.vstack([points + across, points - across])).astype(np.float32)
        self._table = np.median(beside, axis=0)
        spread = np.median(np.linalg.norm(beside - self._table, axis=1))
        self._tolerance = max(MIN_CONTRAST, 3 * float(spread))

    def hides(self, points: np.ndarray) -> np.ndarray:
        """Return whether each of (..., 2) points on the table is covered."""
        pixels = self._plane.to_image(points)
        contrast = np.linalg.norm(lookup(self._image, pixels) - self._table, axis=-1)
        behind_can = lookup(self._cans, pixels) > 0
        return np.asarray((contrast > self._tolerance) | behind_can | ~self._plane.in_view(pixels))
