"""How unlikely it is that the rope runs from the end of one strand to the end of another.

Strand `s` has the ends `2 s` and `2 s + 1`. Costs are roughly negative log-likelihoods. A crossing
and a hidden stretch are the same case, except that the mask supports a link through a crossing.
"""

from dataclasses import dataclass

import numpy as np

from ved_perception.rope.curves import bridges, heading
from ved_perception.rope.strands import Strands

# Of leaving an end unlinked. Any link that costs less than two of these is better than none.
LOOSE_END = 12.0
# Of joining again what was cut at a corner or a neck.
MAX_SEAM = 10.0
FORBIDDEN = 1e6
MAX_KINK = np.radians(135)


@dataclass(frozen=True)
class Limits:
    """The most that a hidden stretch may be, beyond which its two sides are separate ropes.

    Attributes:
        gap: Its chord, as a share of the length in view.
        angle: Between that chord and the rope on either side.
        skew: The difference of those two angles, which is zero for an arc and large for an S.
    """

    gap: float
    angle: float
    skew: float


# A known length exposes a wrong link afterwards, so more can be tried.
UNKNOWN_LENGTH = Limits(gap=0.3, angle=np.radians(72), skew=np.radians(55))
KNOWN_LENGTH = Limits(gap=0.8, angle=np.radians(105), skew=np.radians(120))


@dataclass(frozen=True)
class Ends:
    """(E, 2) points, and the unit directions in which the strands leave them."""

    points: np.ndarray
    headings: np.ndarray


def ends_of(strands: Strands) -> Ends:
    outward = [way for line in strands.lines for way in (line[::-1], line)]
    span = 3.5 * strands.unit
    return Ends(
        np.array([line[-1] for line in outward]),
        np.array([heading(line, span) for line in outward]),
    )


def link_costs(strands: Strands, ends: Ends) -> np.ndarray:
    """Return symmetric (E, E) costs.

    The diagonal is for leaving an end loose, and a strand's own two ends are for leaving it out.
    """
    limits = KNOWN_LENGTH if strands.silhouette.prior else UNKNOWN_LENGTH
    unit, count = strands.unit, len(ends.points)
    lengths = strands.lengths / unit
    a, b = np.triu_indices(count, 1)
    points, headings = ends.points @ (1, 1j), ends.headings @ (1, 1j)
    chord = points[b] - points[a]
    gap = np.abs(chord) / unit + 1e-6
    leave, enter = np.angle(chord * headings[a].conj()), np.angle(-headings[b] * chord.conj())
    path = bridges(ends.points[a], ends.headings[a], ends.points[b], -ends.headings[b], 12)
    hidden = gap * (1 - strands.silhouette.holds(path).mean(axis=1))

    # A short strand's direction is poorly known, and so is a short chord's.
    doubt = np.repeat(0.006 + 0.06 / (lengths + 0.2) ** 2, 2)
    doubt = doubt[a] + doubt[b]
    turn_variance = doubt + 0.05 * gap
    skew_variance = doubt + 0.012 * gap + 0.15 / gap**2
    cost = (
        _heavy_tailed((leave + enter) ** 2 / turn_variance)
        + _heavy_tailed((leave - enter) ** 2 / skew_variance)
        + (leave + enter) ** 2 / (1 + 0.1 * gap)
        + 0.6 * np.log1p(gap)
        + np.log1p(hidden)
        # Bounded, since a cover may have the table's colour.
        + np.minimum(4, 2 * gap * strands.silhouette.exposed(path))
        + 8 * hidden * unit / strands.length
    )
    angle, skew = np.maximum(np.abs(leave), np.abs(enter)), np.abs(leave - enter)
    too_sharp = np.where(
        hidden > 0.8 + 0.25 * gap,
        (angle > limits.angle) | (skew > limits.skew + 1.5 / gap + doubt),
        angle > MAX_KINK,
    )
    cost[too_sharp | (hidden * unit > limits.gap * strands.length + 3 * unit)] = FORBIDDEN

    seam = (a % 2 == 1) & (b == a + 1) & strands.seams[b // 2]
    cost[seam] = np.minimum(cost[seam], MAX_SEAM)

    costs = np.full((count, count), 2 * LOOSE_END)
    costs[a, b] = costs[b, a] = cost
    own = np.arange(count)
    omitted = np.where(strands.sure, 8, 2) + 3 * lengths
    omitted[lengths.argmax()] = FORBIDDEN
    costs[own, own ^ 1] = np.repeat(omitted, 2)
    return costs


def _heavy_tailed(squared_deviations: np.ndarray) -> np.ndarray:
    """Student's t, since a rope now and then bends far more than usual."""
    return np.asarray(3 * np.log1p(squared_deviations / 5))
