"""A mask, cropped, cleaned and scaled so that any rope in it is a few pixels wide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit
from scipy.ndimage import map_coordinates

from ved_core.errors import DataError
from ved_perception.rope.curves import lookup

WORKING_WIDTH_PX = 6.0
# Smoothing would break a thinner line.
MIN_WIDTH_PX = 3.0
# What is this many widths across in both directions is no rope, nor a crossing.
BLOB_WIDTHS = 4.0
MAX_PIECES = 16
HALF = 127
_BORDER = 4

Hides = Callable[[np.ndarray], np.ndarray]


class NoRope(DataError):
    """Nothing long and thin is in view."""


@dataclass(frozen=True)
class Prior:
    """What a calibrated rig adds to a mask. Whoever gives one checks the rope's length afterwards.

    Attributes:
        hides: For (..., 2) pixels, whether a rope could be there unseen.
    """

    width_px: float
    hides: Hides


@dataclass(frozen=True)
class Silhouette:
    """
    Attributes:
        cover: (h, w) bytes, over HALF on the rope, with an empty border.
        with_blobs: The same, before what is too thick for a rope was erased.
        width: Roughly the rope's, in the pixels of `cover`.
        scale: Image pixels to one of `cover`.
        origin: Where the first pixel of `cover` is in the image.
    """

    cover: np.ndarray
    with_blobs: np.ndarray
    width: float
    scale: int
    origin: np.ndarray
    prior: Prior | None

    def holds(self, points: np.ndarray) -> np.ndarray:
        return lookup(self.cover, points) > HALF

    def exposed(self, lines: np.ndarray) -> np.ndarray:
        """Return the share of each (..., N, 2) line that is known to lie on the bare table."""
        if self.prior is None:
            return np.zeros(lines.shape[:-2])
        return np.asarray(
            np.mean(~(self.holds(lines) | self.prior.hides(self.to_image(lines))), -1)
        )

    def depth(self, point: np.ndarray, direction: np.ndarray, limit: float) -> float:
        """Return how far the shape goes on from a point, to a fraction of a pixel."""
        steps = np.arange(0.1, limit, 0.2)
        ray = point + steps[:, None] * direction
        inside = map_coordinates(self.cover, ray.T[::-1], order=1) > HALF
        return limit if inside.all() else float(steps[inside.argmin()]) - 0.1

    def to_image(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(points * self.scale + self.origin)


def silhouette(mask: np.ndarray, prior: Prior | None = None) -> Silhouette:
    """Prepare an (H, W) mask, which is not zero on the rope."""
    if mask.ndim != 2:
        raise DataError(f"A mask has one channel; this one's shape is {mask.shape}.")
    pixels = np.ascontiguousarray(mask if mask.dtype == bool else mask != 0).view(np.uint8)
    left, top, columns, rows = cv2.boundingRect(pixels)
    if not columns:
        raise NoRope("No rope in view: its mask is empty.")
    crop = _bordered(pixels[top : top + rows, left : left + columns])
    crop *= 255
    width_px = prior.width_px if prior else None
    cover, width, scale = _at_working_width(crop, width_px)
    outlines = _outlines(cover)
    # A braid of two colours falls into many pieces, which closing joins.
    for side in (3, 5, 9, 17):
        areas = np.array([-cv2.contourArea(line, oriented=True) for line in outlines])
        if (areas > areas.max(initial=0) / 12).sum() < MAX_PIECES:
            break
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side + 2, side + 2))
        closed = cv2.morphologyEx(crop, cv2.MORPH_CLOSE, disc, borderValue=(0,))
        cover, width, scale = _at_working_width(closed, width_px)
        outlines = _outlines(cover)
    # A hole's outline runs the other way round from a shape's.
    small = (width / scale) ** 2 / 2
    holes = [line for line in outlines if 0 < cv2.contourArea(line, oriented=True) < small]
    cv2.drawContours(cover, holes, -1, (255,), cv2.FILLED)
    origin = np.array([left, top]) - _BORDER + (scale - 1) / 2 - scale * _BORDER
    return Silhouette(
        _without_blobs(cover, width / scale), cover, width / scale, scale, origin, prior
    )


def _at_working_width(crop: np.ndarray, known: float | None) -> tuple[np.ndarray, float, int]:
    """Return the smoothed mask, the rope's width before scaling, and the scale."""
    width = known or _typical_width(crop)
    if width < MIN_WIDTH_PX:
        crop = cv2.dilate(_without_specks(crop), np.ones((3, 3), np.uint8))
        width = _typical_width(crop)
    cover, scale = _smoothed(crop, width)
    # Holes and ragged edges make a rope seem thinner than it is, until they are smoothed away.
    for _ in range(0 if known else 4):
        if (smooth_width := scale * _typical_width(cover)) < 1.3 * width:
            break
        width = smooth_width
        cover, scale = _smoothed(crop, width)
    return cover, width, scale


def _smoothed(crop: np.ndarray, width: float) -> tuple[np.ndarray, int]:
    scale = max(1, min(round(width / WORKING_WIDTH_PX), *crop.shape))
    if scale > 1:
        rows, columns = (-side % scale for side in crop.shape)
        crop = cv2.copyMakeBorder(crop, 0, rows, 0, columns, cv2.BORDER_CONSTANT)
        crop = cv2.resize(crop, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
    crop = _bordered(crop)
    return cv2.GaussianBlur(crop, (5, 5) if width / scale > 5 else (3, 3), 0), scale


def _bordered(image: np.ndarray) -> np.ndarray:
    return cv2.copyMakeBorder(image, _BORDER, _BORDER, _BORDER, _BORDER, cv2.BORDER_CONSTANT)


def _without_specks(crop: np.ndarray) -> np.ndarray:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(crop)
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    return np.asarray(
        (areas >= max(8, areas.max() / 200)).astype(np.uint8).take(labels.astype(np.intp)) * 255
    )


def _outlines(cover: np.ndarray) -> Sequence[np.ndarray]:
    shape = (cover > HALF).view(np.uint8)
    return cv2.findContours(shape, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]


def _without_blobs(cover: np.ndarray, width: float) -> np.ndarray:
    side = int(BLOB_WIDTHS * width) | 1
    cores = cv2.erode(cover, np.ones((side, side), np.uint8))
    if cores.max() <= HALF:
        return cover
    blobs = cv2.dilate(cores, np.ones((2 * side + 1, 2 * side + 1), np.uint8))
    return np.asarray(cover * (blobs <= HALF))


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
