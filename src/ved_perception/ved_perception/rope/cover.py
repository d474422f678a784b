"""Where a rope could lie unseen: behind a can, under anything else, or out of the image."""

import cv2
import numpy as np

from ved_perception.rope.color import MIN_CONTRAST
from ved_perception.rope.curves import lookup
from ved_perception.rope.view import Plane


class Cover:
    """Takes the colours beside the rope's mask for the bare table's."""

    def __init__(
        self,
        image: np.ndarray,
        mask: np.ndarray,
        width_px: float,
        outlines: list[np.ndarray],
        plane: Plane,
    ) -> None:
        self._image, self._plane = image, plane
        self._cans = np.zeros(mask.shape, np.uint8)
        for outline in outlines:
            cv2.fillConvexPoly(self._cans, outline, (1,))
        on_mask = np.flatnonzero(mask)
        pixels = np.column_stack(
            np.divmod(on_mask[:: 1 + len(on_mask) // 100], mask.shape[1])[::-1]
        )
        around = pixels[:, None] + 2 * width_px * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
        beside = lookup(image, around[~lookup(mask, around)]).astype(np.float32)
        if not len(beside):
            beside = image[::32, ::32].reshape(-1, 3).astype(np.float32)
        self._table = np.median(beside, axis=0)
        spread = np.median(np.linalg.norm(beside - self._table, axis=1))
        self._tolerance = max(MIN_CONTRAST, 3 * float(spread))

    def hides(self, pixels: np.ndarray) -> np.ndarray:
        """Return whether each of (..., 2) pixels shows anything but the bare table."""
        contrast = np.linalg.norm(lookup(self._image, pixels) - self._table, axis=-1)
        behind_can = lookup(self._cans, pixels) > 0
        return np.asarray((contrast > self._tolerance) | behind_can | ~self._plane.in_view(pixels))
