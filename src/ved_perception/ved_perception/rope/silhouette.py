"""A mask, cropped, cleaned and scaled so that any rope in it is a few pixels wide."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from ved_core.errors import DataError
from ved_perception.rope.curves import lookup

WORKING_WIDTH_PX = 6.0
# Smoothing would break a thinner line.
MIN_WIDTH_PX = 3.0
# What is this many widths across in both directions is no rope, nor a crossing.
BLOB_WIDTHS = 4.0
HALF = 127
_BORDER = 4


class NoRope(DataError):
    """Nothing long and thin is in view."""


@dataclass(frozen=True)
class Silhouette:
    """
    Attributes:
        cover: (h, w) bytes, over HALF on the rope, with an empty border.
        width: Roughly the rope's, in the pixels of `cover`.
        scale: Image pixels to one of `cover`.
        origin: Where the first pixel of `cover` is in the image.
    """

    cover: np.ndarray
    width: float
    scale: int
    origin: np.ndarray

    def holds(self, points: np.ndarray) -> np.ndarray:
        return lookup(self.cover, points) > HALF

    def to_image(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(points * self.scale + self.origin)


def silhouette(mask: np.ndarray, width_px: float | None = None) -> Silhouette:
    """Prepare an (H, W) mask, which is not zero on the rope. The width is measured if not given."""
    if mask.ndim != 2:
        raise DataError(f"A mask has one channel; this one's shape is {mask.shape}.")
    pixels = np.ascontiguousarray(mask if mask.dtype == bool else mask != 0).view(np.uint8)
    left, top, columns, rows = cv2.boundingRect(pixels)
    if not columns:
        raise NoRope("No rope in view: the mask is empty.")
    crop = cv2.copyMakeBorder(
        pixels[top : top + rows, left : left + columns], *[_BORDER] * 4, cv2.BORDER_CONSTANT
    )
    crop *= 255
    width = width_px or _typical_width(crop)
    if width < MIN_WIDTH_PX:
        crop = cv2.dilate(_without_specks(crop), np.ones((3, 3), np.uint8))
        width = _typical_width(crop)
    cover, scale = _smoothed(crop, width)
    # Holes and ragged edges make a rope seem thinner than it is, until they are smoothed away.
    for _ in range(0 if width_px else 4):
        if (smooth_width := scale * _typical_width(cover)) < 1.3 * width:
            break
        width = smooth_width
        cover, scale = _smoothed(crop, width)
    _fill_holes(cover, (width / scale) ** 2 / 2)
    _erase_blobs(cover, width / scale)
    origin = np.array([left, top]) - _BORDER + (scale - 1) / 2 - scale * _BORDER
    return Silhouette(cover, width / scale, scale, origin)


def _smoothed(crop: np.ndarray, width: float) -> tuple[np.ndarray, int]:
    scale = max(1, min(round(width / WORKING_WIDTH_PX), *crop.shape))
    if scale > 1:
        rows, columns = (-side % scale for side in crop.shape)
        crop = cv2.copyMakeBorder(crop, 0, rows, 0, columns, cv2.BORDER_CONSTANT)
        crop = cv2.resize(crop, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
    crop = cv2.copyMakeBorder(crop, *[_BORDER] * 4, cv2.BORDER_CONSTANT)
    return cv2.GaussianBlur(crop, (5, 5) if width / scale > 5 else (3, 3), 0), scale


def _without_specks(crop: np.ndarray) -> np.ndarray:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(crop)
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    return np.asarray((areas >= max(8, areas.max() / 200)).astype(np.uint8)[labels] * 255)


def _fill_holes(cover: np.ndarray, max_area: float) -> None:
    contours, _ = cv2.findContours(
        (cover > HALF).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )
    # A hole's outline runs the other way round from a shape's.
    holes = [line for line in contours if 0 < cv2.contourArea(line, oriented=True) < max_area]
    cv2.drawContours(cover, holes, -1, (255,), cv2.FILLED)


def _erase_blobs(cover: np.ndarray, width: float) -> None:
    side = int(BLOB_WIDTHS * width) | 1
    cores = cv2.erode(cover, np.ones((side, side), np.uint8))
    if cores.max() > HALF:
        side = int(2 * side) | 1
        cover[cv2.dilate(cores, np.ones((side, side), np.uint8)) > HALF] = 0


def _typical_width(cover: np.ndarray) -> float:
    """Measure runs of set pixels. Each counts once, so a large blob has little say."""
    stride = 1 + min(cover.shape) // 150
    counts = np.zeros(max(cover.shape) + 1, np.int64)
    _count_runs(cover[::stride], counts)
    _count_runs(cover.T[::stride], counts)
    total = np.cumsum(counts)
    # Most runs cross the rope at a slant, which the lower quantile and the factor make up for.
    return max(1.0, 0.9 * float(np.searchsorted(total, 0.4 * total[-1])))


@njit("void(uint8[:, :], int64[::1])", cache=True, nogil=True)
def _count_runs(lines: np.ndarray, counts: np.ndarray) -> None:
    for row in range(lines.shape[0]):
        run = 0
        for column in range(lines.shape[1]):
            if lines[row, column] > HALF:
                run += 1
            elif run:
                counts[run] += 1
                run = 0
