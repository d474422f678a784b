"""Polylines, each an (N, 2) array of x and y."""

import cmath
from dataclasses import dataclass

import numpy as np
from numba import njit

MAX_FITTED_TURN = np.radians(35)


@dataclass(frozen=True)
class Centreline:
    """A rope's middle, from one end of what shows to the other.

    Attributes:
        points: (N, 2), closely spaced.
        seen: (N,), false where the line was inferred across a gap.
        width: The rope's, in the points' unit.
    """

    points: np.ndarray
    seen: np.ndarray
    width: float

    def keypoints(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return (count, 2) evenly spaced points, and whether each was seen."""
        along = arc_lengths(self.points)
        stations = np.linspace(0, along[-1], count)
        return at(self.points, along, stations), np.interp(stations, along, self.seen) > 0.5


def arc_lengths(points: np.ndarray) -> np.ndarray:
    steps = points[1:] - points[:-1]
    along = np.zeros(len(points))
    np.cumsum(np.hypot(steps[:, 0], steps[:, 1]), out=along[1:])
    return along


def length(points: np.ndarray) -> float:
    return float(arc_lengths(points)[-1])


def at(points: np.ndarray, along: np.ndarray, stations: np.ndarray) -> np.ndarray:
    """Return the points at arc lengths `stations`, given each point's own in `along`."""
    return np.column_stack([np.interp(stations, along, axis) for axis in points.T])


def resample(points: np.ndarray, count: int) -> np.ndarray:
    along = arc_lengths(points)
    return at(points, along, np.linspace(0, along[-1], count))


@njit("float64[::1](float64[:, :], float64)", cache=True, nogil=True)
def heading(points: np.ndarray, span: float) -> np.ndarray:
    """Return the unit direction in which a line leaves its last point, from its last `span`."""
    offsets, back, count = np.zeros(len(points), np.complex128), np.zeros(len(points)), 1
    while count < len(points):
        offset = complex(
            points[-1 - count, 0] - points[-1, 0], points[-1 - count, 1] - points[-1, 1]
        )
        offsets[count], back[count] = offset, back[count - 1] + abs(offset - offsets[count - 1])
        if back[count] >= span and count >= 2:
            break
        count += 1
    # No parabola follows a tight bend very far.
    while count > 8:
        middle = offsets[count // 2]
        if abs(cmath.phase((offsets[count - 1] - middle) * middle.conjugate())) <= MAX_FITTED_TURN:
            break
        span, count = 0.6 * span, int(0.6 * count)
    # Least squares. The ridge on the square's term straightens a line too short to show a bend.
    s1 = s2 = s3 = s4 = 0.0
    y0 = y1 = y2 = 0j
    for index in range(count):
        t, y = back[index] / span, offsets[index]
        s1, s2, s3, s4 = s1 + t, s2 + t * t, s3 + t * t * t, s4 + t * t * t * t
        y0, y1, y2 = y0 + y, y1 + t * y, y2 + t * t * y
    cross, square = s3 - s1 * s2 / count, s4 - s2 * s2 / count + 0.001 * count
    slope = square * (y1 - s1 * y0 / count) - cross * (y2 - s2 * y0 / count)
    ahead, size = np.empty(2), max(abs(slope), 1e-300)
    ahead[0], ahead[1] = -slope.real / size, -slope.imag / size
    return ahead


def bridges(
    starts: np.ndarray, leaving: np.ndarray, ends: np.ndarray, entering: np.ndarray, count: int
) -> np.ndarray:
    """Return (..., count, 2) points inside cubics that join (..., 2) points and unit directions."""
    chord = np.linalg.norm(ends - starts, axis=-1, keepdims=True)
    # With handles of this length, a cubic between the ends of a circular arc follows that arc.
    half_turn_cosine = np.linalg.norm(leaving + entering, axis=-1, keepdims=True) / 2
    handle = 2 * chord / (3 * (1 + half_turn_cosine))
    t = np.arange(1, count + 1)[:, None] / (count + 1)
    basis = np.array([1, 3, 3, 1]) * t ** np.arange(4) * (1 - t) ** np.arange(3, -1, -1)
    controls = [starts, starts + handle * leaving, ends - handle * entering, ends]
    return np.asarray(basis @ np.stack(controls, axis=-2))


def lookup(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the pixels under (..., 2) points. Beyond the image, its edge continues."""
    pixels = np.rint(points).astype(np.intp)
    columns = np.minimum(np.maximum(pixels[..., 0], 0), image.shape[1] - 1)
    rows = np.minimum(np.maximum(pixels[..., 1], 0), image.shape[0] - 1)
    return np.asarray(image[rows, columns])
