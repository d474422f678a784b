"""Finds the rope's colour without a sample: that of the longest thin thing in the image."""

import cv2
import numpy as np

from ved_core.errors import DataError
from ved_perception.rope.color import MIN_CONTRAST, Color, background, color_of, rope_mask
from ved_perception.rope.curves import length, lookup
from ved_perception.rope.silhouette import NoRope, silhouette
from ved_perception.rope.strands import find_strands

CANDIDATES = 8
# In widths. With no colour to go by, only something plainly rope-like will do.
MIN_STRAND, MIN_ASPECT = 5, 10
# The seams and highlights of other things are long too, but seldom this wide.
SURE_WIDTH_PX = 5.0


def find_color(image: np.ndarray) -> Color:
    best_score, best = 0.0, None
    for color in _candidates(image):
        try:
            strands = find_strands(silhouette(rope_mask(image, color)))
        except DataError:
            continue
        lines = [line for line in strands.lines if length(line) > MIN_STRAND * strands.width]
        if sum(map(length, lines)) < MIN_ASPECT * strands.width:
            continue
        shape = strands.silhouette
        lengths = np.array([length(line) for line in lines]) * shape.scale
        width_px = strands.width * shape.scale
        # Squares favour one long piece over many short ones, and the width a rope over its fringe.
        score = np.linalg.norm(lengths) * width_px * min(1, width_px / SURE_WIDTH_PX)
        if score > best_score:
            best_score, best = score, color_of(lookup(image, shape.to_image(np.vstack(lines))))
    if best is None:
        raise NoRope("No rope in view: nothing long and thin stands out from its background.")
    return best


def _candidates(image: np.ndarray) -> list[Color]:
    """Return the commonest colours among pixels that are unlike every background near them."""
    cells, cell = background(image)
    step = 1 + max(image.shape) // 500
    rows, columns = np.mgrid[: image.shape[0] : step, : image.shape[1] : step] // cell
    pixels = image[::step, ::step].astype(np.float32)
    cells = np.pad(cells, ((1, 2), (1, 2), (0, 0)), mode="edge")
    for down, right in ((1, 1), (0, 0), (0, 3), (3, 0), (3, 3)):
        differs = np.linalg.norm(pixels - cells[rows + down, columns + right], axis=-1)
        pixels, rows, columns = (
            each[differs > 1.5 * MIN_CONTRAST] for each in (pixels, rows, columns)
        )
    # A very thick rope shows in the background itself.
    coarse = cv2.medianBlur(cells, 21).astype(np.float32)
    thick = cells[np.linalg.norm(cells - coarse, axis=-1) > 3 * MIN_CONTRAST].astype(np.float32)
    return _commonest(pixels, CANDIDATES) + _commonest(thick, 2)


def _commonest(pixels: np.ndarray, count: int) -> list[Color]:
    colors: list[Color] = []
    while len(pixels) and len(colors) < count:
        bins = (pixels // 32 @ (64, 8, 1)).astype(int)
        colors.append(color_of(pixels[bins == np.bincount(bins).argmax()]))
        pixels = pixels[np.linalg.norm(pixels - colors[-1], axis=1) > 56]
    return colors
