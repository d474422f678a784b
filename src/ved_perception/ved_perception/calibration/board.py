"""The ChArUco board: its pattern, a page to print, and its corners in an image."""

from pathlib import Path

import cv2
import numpy as np

from ved_core.errors import ConfigError
from ved_core.files import whole

COLUMNS, ROWS, SQUARE = 7, 5, 0.035
# A marker is 6 cells wide with its border, in a square of 8.
CELLS_PER_SQUARE = 8
# The cans of a rope cell have this dictionary's first markers.
_FIRST_ID = 20
# The part of a page that both A4 and US Letter have.
_PAGE = (0.279, 0.210)
MIN_CORNERS = 10

_BOARD = cv2.aruco.CharucoBoard(
    (COLUMNS, ROWS),
    SQUARE,
    SQUARE * 6 / CELLS_PER_SQUARE,
    cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50),
    np.arange(COLUMNS * ROWS // 2) + _FIRST_ID,
)
_MIDDLE = np.array([COLUMNS, ROWS, 0]) * SQUARE / 2


def pattern() -> np.ndarray:
    """Return the board's cells, true where white. From its middle, x is right and y is down."""
    return _BOARD.generateImage((COLUMNS * CELLS_PER_SQUARE, ROWS * CELLS_PER_SQUARE)) > 127


def find_corners(color: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the visible corners, (N, 3) on the board and (N, 2) in pixels, if there are enough."""
    gray = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)
    pixels, ids, _, _ = cv2.aruco.CharucoDetector(_BOARD).detectBoard(gray)
    if ids is None or len(ids) < MIN_CORNERS:
        return None
    points = np.asarray(_BOARD.getChessboardCorners(), float)[ids.ravel().astype(int)] - _MIDDLE
    return points, pixels.reshape(-1, 2).astype(float)


def write_board(path: Path) -> None:
    """Write a landscape page, as a .pdf or a .png of 254 dots an inch."""
    from matplotlib.figure import Figure

    if path.suffix.lower() not in (".pdf", ".png"):
        raise ConfigError(f"The board is written as .pdf or .png; got {path.name}.")
    figure = Figure(np.divide(_PAGE, 0.0254).tolist())
    size = 2 * _MIDDLE[:2] / _PAGE
    axes = figure.add_axes((*(1 - size) / 2, *size))
    axes.imshow(pattern(), cmap="gray", interpolation="none", aspect="auto")
    axes.set_axis_off()
    note = f"ved calibrate: {1000 * SQUARE:.0f} mm squares. Print in proportion, and glue it flat."
    figure.text(0.5, 0.03, note, ha="center", fontsize=7, color="gray")
    with whole(path) as draft:
        figure.savefig(draft, dpi=254)
