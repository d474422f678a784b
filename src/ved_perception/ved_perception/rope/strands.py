"""The stretches of a silhouette that are plainly one rope: no crossing, no cut edge."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ved_core.errors import DataError
from ved_perception.rope.curves import length, lookup
from ved_perception.rope.sections import crumbs_of, measure, plain_lines
from ved_perception.rope.silhouette import HALF, NoRope, Silhouette
from ved_perception.rope.skeleton import branches

MAX_BRANCHES, MAX_STRANDS = 400, 48
# Anything shorter than this many of its own widths is not taken for a rope.
MIN_ASPECT = 4.0
# A strand of this many widths is rope, whatever it is attached to.
SURE_ASPECT = 15.0
NOTHING_THIN = "No rope in view: nothing in the mask is long and thin."


@dataclass(frozen=True)
class Strands:
    """All in the silhouette's pixels.

    Attributes:
        lines: Each strand's (N, 2) middle.
        sure: For each line, false if it is a short one at a fork, which a crossing may have made.
        seams: For each line, whether it was cut from the one before.
        crumbs: (M, 2) middles of loose pieces that are too short to have a direction.
        width: The rope's.
    """

    silhouette: Silhouette
    lines: list[np.ndarray]
    sure: np.ndarray
    seams: np.ndarray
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
        raise NoRope(NOTHING_THIN)
    sections = [measure(shape.cover, branch.pixels, shape.width) for branch in found]
    # The rope's branches are long, and those of clutter short, so length counts twice.
    widths = np.concatenate(sections)[:, 2]
    sizes = [len(section) for section in sections]
    order = np.argsort(widths)
    say = np.cumsum(np.repeat(sizes, sizes)[order])
    width = float(widths[order[np.searchsorted(say, say[-1] / 2)]])
    if width < 1:
        raise NoRope(NOTHING_THIN)
    lines, sure, seams, crumbs = [], [], [], []
    for branch, section in zip(found, sections, strict=True):
        parts = plain_lines(branch, section, width)
        lines += parts
        sure += [not any(branch.forks) or len(section) > 6 * width] * len(parts)
        seams += [index > 0 for index in range(len(parts))]
        crumbs += crumbs_of(branch, section, parts, width)
    strands = _without_clutter(
        Strands(shape, lines, np.array(sure), np.array(seams), np.reshape(crumbs, (-1, 2)), width)
    )
    if len(strands.lines) > MAX_STRANDS:
        raise DataError(
            f"The mask has {len(strands.lines)} strands between its crossings and gaps, and at "
            f"most {MAX_STRANDS} are traced. Check the rope's colour."
        )
    if strands.length < MIN_ASPECT * width or not strands.lines:
        raise NoRope(NOTHING_THIN)
    return strands


def _without_clutter(strands: Strands) -> Strands:
    """Drop short strands that are mere rims and limbs of some bulky thing of the rope's colour."""
    width, lengths = strands.width, strands.lengths
    short = lengths < SURE_ASPECT * width
    if not (strands.lines and (short.any() or len(strands.crumbs))):
        return strands
    shape = (strands.silhouette.with_blobs > HALF).view(np.uint8)
    # What lies close together counts as one thing.
    side = int(3 * width) | 1
    count, pieces = cv2.connectedComponents(cv2.dilate(shape, np.ones((side, side), np.uint8)))
    areas = np.bincount(pieces[shape.view(bool)], minlength=count)
    owners = lookup(pieces, np.array([line[len(line) // 2] for line in strands.lines]))
    explained = np.bincount(owners, lengths * width, count)
    bulky = areas > 1.7 * explained + 6 * width**2
    kept = np.flatnonzero(~(short & bulky[owners]))
    return replace(
        strands,
        lines=[strands.lines[index] for index in kept],
        sure=strands.sure[kept],
        seams=strands.seams[kept] & np.isin(kept - 1, kept),
        crumbs=strands.crumbs[~bulky[lookup(pieces, strands.crumbs)]],
    )
