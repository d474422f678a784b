"""Polylines, each an (N, 2) array of x and y."""

from dataclasses import dataclass

import numpy as np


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


def heading(points: np.ndarray, span: float) -> np.ndarray:
    """Return the unit direction in which a line leaves its last point, from its last `span`."""
    back = arc_lengths(points[::-1]) / span
    count = max(2, int(np.searchsorted(back, 1.0)))
    if count > 8:
        last, middle, first = points[[-1, -count // 2, -min(count, len(points))]] @ (1, 1j)
        # No parabola follows a tight bend that far.
        if abs(np.angle((last - middle) * (middle - first).conjugate())) > np.radians(35):
            return heading(points, 0.6 * span * min(1, back[-1]))
    powers = back[:count, None] ** np.arange(3)
    # A parabola follows a bend. The ridge straightens it where the line is too short to tell.
    normal = powers.T @ powers + np.diag([0, 1e-9, 0.001 * count])
    slope = np.linalg.solve(normal, powers.T @ (points[::-1][:count] - points[-1]))[1]
    return np.asarray(-slope / max(np.hypot(*slope), 1e-12))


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
