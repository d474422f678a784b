"""Turned squares of an image, which are what the hand models see."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Crop:
    """A square in pixels. At `angle` zero it is upright, and it turns clockwise on the screen."""

    centre: np.ndarray
    side: float
    angle: float = 0.0

    @property
    def axes(self) -> np.ndarray:
        """(2, 2), whose columns are the crop's right and down in the image."""
        c, s = np.cos(self.angle), np.sin(self.angle)
        return np.array([[c, -s], [s, c]])

    def to_image(self, points: np.ndarray) -> np.ndarray:
        """Return pixels from (..., 2) points that run from 0 to 1 across the crop."""
        return self.centre + self.side * (points - 0.5) @ self.axes.T

    def cut(self, image: np.ndarray, size: int) -> np.ndarray:
        """Return the crop as `size` pixels a side, black where it leaves the image."""
        # Interpolation alone would skip pixels of a crop that shrinks by more than half.
        fine = size * max(1, round(self.side / size))
        corner = self.to_image(np.full(2, 0.5 / fine))
        image_from_crop = np.column_stack([self.axes * self.side / fine, corner])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        pixels = cv2.warpAffine(image, image_from_crop, (fine, fine), flags=flags)
        return cv2.resize(pixels, (size, size), interpolation=cv2.INTER_AREA)


def angle_of(up: np.ndarray) -> float:
    """Return the angle of a crop in which the image's direction `up` points up."""
    return float(np.arctan2(up[0], -up[1]))


def tiles(width: int, height: int, side: float) -> list[Crop]:
    """Return the whole image, and squares of `side` that cover it and overlap by a third."""
    size = np.array([width, height])
    crops = [Crop((size - 1) / 2, float(size.max()))]
    if side < 0.8 * size.max():
        spare = np.maximum(size - side, 0)
        counts = 1 + np.ceil(1.5 * spare / side).astype(int)
        xs, ys = (np.linspace(-s / 2, s / 2, n) for s, n in zip(spare, counts, strict=True))
        crops += [Crop(crops[0].centre + np.array([x, y]), side) for y in ys for x in xs]
    return crops
