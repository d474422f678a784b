"""Measures across a branch of the skeleton, and keeps the parts that are plainly one rope.

A branch's sections are (N, 3): the shape's middle, x and y, and its width, at each pixel.
"""

from itertools import pairwise

import numpy as np
from numba import njit
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from ved_perception.rope.silhouette import HALF
from ved_perception.rope.skeleton import Branch

# The turn, and the narrowing, at which a branch is cut in two.
CORNER, NECK = np.radians(42), 1.5


def plain_lines(branch: Branch, section: np.ndarray, width: float) -> list[np.ndarray]:
    """Return the (N, 2) middles of a branch's parts, in order."""
    cuts = [0, *_cuts(branch, section[:, 2], width), len(section)]
    forks = [branch.forks[0], *[True] * (len(cuts) - 2), branch.forks[1]]
    parts = (
        _plain_part(section[start:stop], ends, width)
        for (start, stop), ends in zip(pairwise(cuts), pairwise(forks), strict=True)
    )
    return [part for part in parts if part is not None]


def crumbs_of(
    branch: Branch, section: np.ndarray, lines: list[np.ndarray], width: float
) -> list[np.ndarray]:
    """Return what `lines` leave that may be a tip: the whole branch, or a knob beyond a neck."""
    if not lines:
        fits = not any(branch.forks) and 0.4 * width < section[:, 2].max() < 2.2 * width
        return [branch.pixels.mean(axis=0)] if fits else []
    crumbs = []
    for way, line, fork in zip((1, -1), (lines[0], lines[-1]), branch.forks, strict=True):
        tip = section[::way][: int(1.2 * width) + 1]
        knob = tip[tip[:, 2].argmax()]
        is_apart = np.hypot(*(line[::way][0] - knob[:2])) > 1.5 * width
        if is_apart and knob[2] > 0.4 * width and not fork:
            crumbs.append(knob[:2])
    return crumbs


def _cuts(branch: Branch, widths: np.ndarray, width: float) -> list[int]:
    """Return where a branch has a corner or a neck, as a partly hidden crossing leaves.

    A rope that is truly kinked or pinched there gets linked again.
    """
    reach = max(4, round(1.5 * width))
    points = branch.pixels @ (1, 1j)
    chords = points[reach:] - points[:-reach]
    turns = np.abs(np.angle(chords[reach:] * chords[:-reach].conj()))
    necks = np.minimum(widths[: -2 * reach], widths[2 * reach :]).clip(max=width)
    necks /= widths[reach:-reach] + 1e-9
    if not ((turns > CORNER) | (necks > NECK)).any():
        return []
    # A bend that keeps its width is just a bend, unless it is very sharp.
    spread = maximum_filter1d(widths, 2 * reach + 1) - minimum_filter1d(widths, 2 * reach + 1)
    turns[spread[reach:-reach] < 0.15 * width] *= 0.55
    # A cut near a free end may leave too little to link again, so it takes a sharper corner.
    turns[: 0 if branch.forks[0] else reach] *= 0.7
    turns[max(0, len(turns) - (0 if branch.forks[1] else reach)) :] *= 0.7
    oddness = np.maximum(turns / CORNER, necks / NECK)
    cuts = []
    while len(oddness) and oddness[worst := int(oddness.argmax())] > 1:
        cuts.append(worst + reach)
        oddness[max(0, worst - 2 * reach) : worst + 2 * reach] = 0
    return sorted(cuts)


def _plain_part(section: np.ndarray, forks: tuple[bool, bool], width: float) -> np.ndarray | None:
    """Trim a branch's ends to where it has its usual width, since the skeleton swerves there."""
    widths = section[:, 2]
    own = _median(widths)
    if len(widths) < 8 * width:
        # A short one that is wide is two stretches side by side, in a shallow crossing.
        if not 0.6 * width < own < (1.25 if any(forks) else 1.6) * width:
            return None
        usual = np.full(len(widths), (own + width) / 2)
    elif 0.4 * width < own < (1.4 if all(forks) else 2.5) * width:
        # Perspective changes the width along a rope, so each end has its own.
        span = int(10 * width)
        usual = np.full(len(widths), _median(widths[:span]))
        usual[len(widths) // 2 :] = _median(widths[-span:])
    else:
        return None
    plain = np.abs(widths - usual) < 0.2 * usual + 0.3
    first, last = (round((0.8 if fork else 0.3) * width) for fork in forks)
    kept = np.flatnonzero(plain[first : max(0, len(plain) - last)]) + first
    if len(kept) < max(3, 0.8 * width):
        return None
    return _smooth(section[kept[0] : kept[-1] + 1], max(1, round(width / 3)))


def _median(values: np.ndarray) -> float:
    """Ten times as quick as NumPy's on so few values."""
    return float(np.sort(values)[len(values) // 2])


@njit(cache=True, nogil=True)
def measure(cover: np.ndarray, pixels: np.ndarray, width: float) -> np.ndarray:
    """Return the sections of a silhouette at a branch's pixels."""
    count, reach, step = len(pixels), int(0.7 * width) + 1, 0.5
    sections = np.empty((count, 3))
    for i in range(count):
        before, after = max(i - reach, 0), min(i + reach, count - 1)
        nx, ny = pixels[before, 1] - pixels[after, 1], pixels[after, 0] - pixels[before, 0]
        norm = np.hypot(nx, ny)
        nx, ny = (nx / norm, ny / norm) if norm else (1.0, 0.0)
        across = shift = 0.0
        for sign in (-1.0, 1.0):
            distance, inner = 0.0, float(cover[int(pixels[i, 1]), int(pixels[i, 0])])
            # The empty border stops this walk before it leaves the image.
            while distance < 2 * width:
                x = pixels[i, 0] + sign * (distance + step) * nx
                y = pixels[i, 1] + sign * (distance + step) * ny
                u, v = int(x), int(y)
                upper = cover[v, u] * (u + 1 - x) + cover[v, u + 1] * (x - u)
                lower = cover[v + 1, u] * (u + 1 - x) + cover[v + 1, u + 1] * (x - u)
                outer = upper * (v + 1 - y) + lower * (y - v)
                if outer <= HALF:
                    distance += step * (inner - HALF) / (inner - outer)
                    break
                distance, inner = distance + step, outer
            across, shift = across + distance, shift + sign * distance / 2
        if across > 2 * width:
            shift = 0.0
        sections[i, 0], sections[i, 1] = pixels[i, 0] + shift * nx, pixels[i, 1] + shift * ny
        sections[i, 2] = across
    return sections


@njit(cache=True, nogil=True)
def _smooth(sections: np.ndarray, reach: int) -> np.ndarray:
    """Return (N, 2) running means, over windows that narrow at the ends so that those stay put."""
    line = np.zeros((len(sections), 2))
    for i in range(len(sections)):
        half = min(reach, i, len(sections) - 1 - i)
        for j in range(i - half, i + half + 1):
            line[i, 0] += sections[j, 0] / (2 * half + 1)
            line[i, 1] += sections[j, 1] / (2 * half + 1)
    return line
