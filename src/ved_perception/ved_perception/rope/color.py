"""Which pixels have the rope's colour.

Shading scales a colour and hardly turns it, so brightness counts for less than hue. That alone
cannot tell a white, grey or black rope from a plain table, so a pixel must also be more like the
rope than like the background around it.
"""

import cv2
import numpy as np
from numba import njit

from ved_core.errors import DataError

Color = tuple[int, int, int]

# The background is the median over about a seventh of the image, in cells this many to a side.
CELLS = 40
# How much a change of brightness counts, beside one of hue.
SHADING_WEIGHT = 0.35
# In levels of 255. What differs less from the background is noise.
MIN_CONTRAST = 18.0


def color_of(patch: np.ndarray) -> Color:
    """Return the colour of (..., 3) RGB pixels, most of which show the rope."""
    if not patch.size:
        raise DataError("The sample of the rope's colour has no pixels.")
    red, green, blue = np.median(patch.reshape(-1, 3), axis=0).round().astype(int).tolist()
    return red, green, blue


def rope_mask(image: np.ndarray, color: Color) -> np.ndarray:
    """Return (H, W), true where an RGB image shows something thin of this colour."""
    cells, cell = background(image)
    _remove_thick_rope(cells, color)
    mask = np.zeros(image.shape[:2], bool)
    # Always read-only, as a message's buffer is, so that numba compiles one version.
    pixels = np.ascontiguousarray(image).view()
    pixels.flags.writeable = False
    _classify(pixels, np.array(color, np.float32), cells, cell, mask)
    return mask


def background(image: np.ndarray) -> tuple[np.ndarray, int]:
    """Return a small image without thin things, and how many pixels each of its own spans."""
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise DataError(f"Colour must be (H, W, 3) bytes; got {image.shape} {image.dtype}.")
    cell = -(-max(image.shape[:2]) // CELLS)
    # Mirrored, since repeating the edge would make background of a rope that runs along it.
    cells = cv2.copyMakeBorder(image[::cell, ::cell], 4, 4, 4, 4, cv2.BORDER_REFLECT_101)
    return np.ascontiguousarray(cv2.medianBlur(cv2.medianBlur(cells, 5), 5)[4:-4, 4:-4]), cell


def _remove_thick_rope(cells: np.ndarray, color: Color) -> None:
    """A rope that outlasts the median must not become its own background. A wide area may."""
    usual = np.median(cells[::2, ::2], axis=(0, 1))
    alike = np.linalg.norm(cells - np.array(color), axis=2) < np.linalg.norm(usual - color) / 3
    wide = cv2.morphologyEx(alike.view(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    cells[alike & (cv2.dilate(wide, np.ones((5, 5), np.uint8)) == 0)] = usual


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _unlike(r: float, g: float, b: float, red: float, green: float, blue: float) -> float:
    """Return a pixel's squared distance from a colour, discounting brightness."""
    # The offset gives black a direction: that of grey.
    x, y, z = red + 4.0, green + 4.0, blue + 4.0
    r, g, b = r - red, g - green, b - blue
    brighter = (r * x + g * y + b * z) ** 2 / (x * x + y * y + z * z)
    return r * r + g * g + b * b - (1 - SHADING_WEIGHT**2) * brighter


@njit(cache=True, nogil=True, fastmath=True)
def _classify(
    image: np.ndarray, color: np.ndarray, cells: np.ndarray, cell: int, mask: np.ndarray
) -> None:
    red, green, blue = float(color[0]), float(color[1]), float(color[2])
    tolerance = (16 + 0.21 * np.sqrt(red * red + green * green + blue * blue)) ** 2
    rows, columns = cells.shape[:2]
    for v in range(image.shape[0]):
        row = v // cell
        for column in range(columns):
            r0, g0, b0 = cells[row, column, 0], cells[row, column, 1], cells[row, column, 2]
            for u in range(column * cell, min((column + 1) * cell, image.shape[1])):
                r, g, b = float(image[v, u, 0]), float(image[v, u, 1]), float(image[v, u, 2])
                if (r - r0) ** 2 + (g - g0) ** 2 + (b - b0) ** 2 < MIN_CONTRAST**2:
                    continue
                distance = _unlike(r, g, b, red, green, blue)
                # Black is a shade of every colour, so a dark pixel gets less tolerance.
                if distance > min(tolerance, (16 + 0.45 * np.sqrt(r * r + g * g + b * b)) ** 2):
                    continue
                # Near the edge of a table, either side's colour may be the one behind the pixel.
                is_rope = True
                for i in range(max(row - 1, 0), min(row + 3, rows)):
                    for j in range(max(column - 1, 0), min(column + 3, columns)):
                        x, y, z = cells[i, j, 0], cells[i, j, 1], cells[i, j, 2]
                        is_rope &= distance < _unlike(r, g, b, float(x), float(y), float(z))
                mask[v, u] = is_rope
