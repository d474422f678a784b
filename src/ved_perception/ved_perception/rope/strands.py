"""The stretches of a silhouette that are plainly one rope: no crossing, no cut edge."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ved_core.errors import DataError
from ved_perception.rope.curves import length
from ved_perception.rope.silhouette import HALF, NoRope, Silhouette
from ved_perception.rope.skeleton import Branch, branches

MAX_BRANCHES = 400
# Anything shorter than this many of its own widths is not taken for a rope.
MIN_ASPECT = 4.0
CORNER = np.radians(42)


@dataclass(frozen=True)
class Strands:
    """All in the silhouette's pixels.

    Attributes:
        lines: Each strand's (N, 2) middle.
        crumbs: (M, 2) middles of loose pieces that are too short to have a direction.
        width: The rope's.
        length: Of all the lines together.
    """

    silhouette: Silhouette
    lines: list[np.ndarray]
    crumbs: np.ndarray
    width: float
    length: float

    @property
    def unit(self) -> float:
        """The scale on which the rope bends: its width, unless it is very thin for its length."""
        return max(self.width, self.length / 200)


def find_strands(shape: Silhouette) -> Strands:
    found = branches(shape.cover > HALF, 1.2 * shape.width)
    if len(found) > MAX_BRANCHES:
        raise DataError(
            f"The mask has {len(found)} fragments, and at most {MAX_BRANCHES} are traced. "
            "Check the rope's colour."
        )
    if not found:
        raise NoRope("No rope in view: nothing in the mask is long and thin.")
    found = [part for branch in found for part in _split_at_corners(branch, shape.width)]
    sections = [_sections(shape.cover, branch.pixels, shape.width) for branch in found]
    width = float(np.median(np.concatenate(sections)[:, 2]))
    lines, crumbs = [], []
    for branch, section in zip(found, sections, strict=True):
        if (line := _plain_part(branch, section, width)) is not None:
            lines.append(line)
        elif not any(branch.forks) and 0.4 * width < section[:, 2].max() < 1.6 * width:
            crumbs.append(branch.pixels.mean(axis=0))
    lengths = [length(line) for line in lines]
    if (
        max(lengths, default=0) < max(MIN_ASPECT * width / 2, 1)
        or sum(lengths) < MIN_ASPECT * width
    ):
        raise NoRope("No rope in view: nothing in the mask is long and thin.")
    return Strands(shape, lines, np.reshape(crumbs, (-1, 2)), width, sum(lengths))


def _split_at_corners(branch: Branch, width: float) -> list[Branch]:
    """Half a crossing, with the rest hidden, is a corner. A true kink gets linked again."""
    reach = max(4, round(1.5 * width))
    points = branch.pixels @ (1, 1j)
    chords = points[reach:] - points[:-reach]
    turns = np.abs(np.angle(chords[reach:] * chords[:-reach].conj()))
    cuts = []
    while len(turns) and turns[sharpest := int(turns.argmax())] > CORNER:
        cuts.append(sharpest + reach)
        turns[max(0, sharpest - 3 * reach) : sharpest + 3 * reach] = 0
    if not cuts:
        return [branch]
    forks = [branch.forks[0], *[True] * len(cuts), branch.forks[1]]
    parts = np.split(branch.pixels, sorted(cuts))
    return [Branch(part, (forks[k], forks[k + 1])) for k, part in enumerate(parts)]


def _plain_part(branch: Branch, section: np.ndarray, width: float) -> np.ndarray | None:
    """Trim a branch's ends to where it has its usual width, since the skeleton swerves there."""
    widths = section[:, 2]
    own = np.sort(widths)[len(widths) // 2]
    if len(widths) < 8 * width:
        # A short one that is wide is two stretches side by side, in a shallow crossing.
        if not 0.6 * width < own < (1.25 if any(branch.forks) else 1.6) * width:
            return None
        own = (own + width) / 2
    elif not 0.4 * width < own < (1.4 if all(branch.forks) else 2.5) * width:
        return None
    plain = np.abs(widths - own) < 0.2 * own + 0.3
    first, last = (round((0.8 if fork else 0.3) * width) for fork in branch.forks)
    kept = np.flatnonzero(plain[first : max(0, len(plain) - last)]) + first
    if len(kept) < max(3, 0.8 * width):
        return None
    return _smooth(section[kept[0] : kept[-1] + 1], max(1, round(width / 3)))


@njit(cache=True, nogil=True)
def _sections(cover: np.ndarray, pixels: np.ndarray, width: float) -> np.ndarray:
    """Return (N, 3): the middle of the shape across each pixel of a branch, and its width there."""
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
