"""The stretches of a silhouette that are plainly one rope: no crossing, no cut edge."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np
from numba import njit

from ved_core.errors import DataError
from ved_perception.rope.curves import length, lookup
from ved_perception.rope.silhouette import HALF, NoRope, Silhouette
from ved_perception.rope.skeleton import Branch, branches

MAX_BRANCHES = 400
# Anything shorter than this many of its own widths is not taken for a rope.
MIN_ASPECT = 4.0
# A strand of this many widths is rope, whatever it is attached to.
SURE_ASPECT = 15.0
# The turn, and the narrowing, at which a branch is cut in two.
CORNER, NECK = np.radians(42), 1.5


@dataclass(frozen=True)
class Strands:
    """All in the silhouette's pixels.

    Attributes:
        lines: Each strand's (N, 2) middle.
        apart: For each line, whether its piece of the mask has no fork.
        crumbs: (M, 2) middles of loose pieces that are too short to have a direction.
        width: The rope's.
    """

    silhouette: Silhouette
    lines: list[np.ndarray]
    apart: np.ndarray
    crumbs: np.ndarray
    width: float

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array([length(line) for line in self.lines])

    @cached_property
    def length(self) -> float:
        return float(self.lengths.sum())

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
    sections = [_sections(shape.cover, branch.pixels, shape.width) for branch in found]
    # The rope's branches are long, and those of clutter short, so length counts twice.
    widths = np.concatenate(sections)[:, 2]
    sizes = [len(section) for section in sections]
    order = np.argsort(widths)
    say = np.cumsum(np.repeat(sizes, sizes)[order])
    width = float(widths[order[np.searchsorted(say, say[-1] / 2)]])
    lines, apart, crumbs = [], [], []
    for branch, section in zip(found, sections, strict=True):
        cuts = [0, *_cuts(branch, section[:, 2], width), len(section)]
        forks = [branch.forks[0], *[True] * (len(cuts) - 2), branch.forks[1]]
        parts = (
            _plain_part(section[start:stop], ends, width)
            for (start, stop), ends in zip(pairwise(cuts), pairwise(forks), strict=True)
        )
        if plain := [part for part in parts if part is not None]:
            lines += plain
            apart += [not any(forks)] * len(plain)
        elif not any(branch.forks) and 0.4 * width < section[:, 2].max() < 1.6 * width:
            crumbs.append(branch.pixels.mean(axis=0))
    strands = _without_clutter(
        Strands(shape, lines, np.array(apart), np.reshape(crumbs, (-1, 2)), width)
    )
    if strands.length < MIN_ASPECT * width or not strands.lines:
        raise NoRope("No rope in view: nothing in the mask is long and thin.")
    return strands


def _without_clutter(strands: Strands) -> Strands:
    """Drop short strands that are mere rims and limbs of some bulky thing of the rope's colour."""
    width, lengths = strands.width, strands.lengths
    short = lengths < SURE_ASPECT * width
    if not (strands.lines and (short.any() or len(strands.crumbs))):
        return strands
    shape = (strands.silhouette.with_blobs > HALF).view(np.uint8)
    count, pieces = cv2.connectedComponents(shape)
    areas = np.bincount(pieces[shape.view(bool)], minlength=count)
    owners = lookup(pieces, np.array([line[len(line) // 2] for line in strands.lines]))
    explained = np.bincount(owners, lengths * width, count)
    bulky = areas > 1.7 * explained + 6 * width**2
    kept = np.flatnonzero(~(short & bulky[owners]))
    return replace(
        strands,
        lines=[strands.lines[index] for index in kept],
        apart=strands.apart[kept],
        crumbs=strands.crumbs[~bulky[lookup(pieces, strands.crumbs)]],
    )


def _cuts(branch: Branch, widths: np.ndarray, width: float) -> list[int]:
    """Return where a branch has a corner or a neck, as a partly hidden crossing leaves.

    A rope that is truly kinked or pinched there gets linked again.
    """
    reach = max(4, round(1.5 * width))
    points = branch.pixels @ (1, 1j)
    chords = points[reach:] - points[:-reach]
    turns = np.abs(np.angle(chords[reach:] * chords[:-reach].conj()))
    # A cut near a free end may leave too little to link again, so it takes a sharper corner.
    turns[: 0 if branch.forks[0] else reach] *= 0.7
    turns[max(0, len(turns) - (0 if branch.forks[1] else reach)) :] *= 0.7
    necks = np.minimum(widths[: -2 * reach], widths[2 * reach :]).clip(max=width)
    necks /= widths[reach:-reach] + 1e-9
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
