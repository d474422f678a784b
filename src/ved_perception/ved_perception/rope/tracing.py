"""From a mask to one ordered centreline, by linking its strands as smoothly as can be."""

from collections.abc import Callable

import numpy as np

from ved_core.errors import DataError
from ved_perception.rope.curves import Centreline, arc_lengths, at, bridges, heading, length
from ved_perception.rope.links import Ends, ends_of, link_costs
from ved_perception.rope.routing import lead, route
from ved_perception.rope.silhouette import Prior, silhouette
from ved_perception.rope.strands import Strands, find_strands

# A separate piece is clutter up to this share of the longest, and beyond it another rope.
CLUTTER = 0.12
# The least by which the best order must beat the next, for a robot to act on it.
MIN_LEAD = 1.0

Tracer = Callable[[np.ndarray, Prior | None], Centreline]


class SeveralRopes(DataError):
    """The mask holds long pieces that cannot be one rope."""


def trace(mask: np.ndarray, prior: Prior | None = None) -> Centreline:
    """Return the centreline in pixels, between the centres of the rope's rounded ends.

    Args:
        mask: (H, W), not zero on the rope.
        prior: With one, longer gaps are bridged, and an order that is in doubt is refused.
    """
    strands = find_strands(silhouette(mask, prior))
    return finish(strands, single_rope(strands))


def single_rope(strands: Strands) -> np.ndarray:
    """Return the one line that the strands form, in the silhouette's pixels."""
    ends = ends_of(strands)
    costs = link_costs(strands, ends)
    routing = route(costs)
    ropes = sorted((_join(strands, ends, rope) for rope in routing.ropes()), key=length)
    # A strand that was left out is a piece of its own, unless a link runs along it.
    pieces = ropes[:-1] + [
        line
        for index, line in enumerate(strands.lines)
        if routing.partners[2 * index] == 2 * index + 1
        and np.hypot(*(ropes[-1] - line[len(line) // 2]).T).min() > strands.width
    ]
    if others := sum(length(piece) > CLUTTER * length(ropes[-1]) for piece in pieces):
        raise SeveralRopes(
            f"{'Two' if others == 1 else others + 1} ropes are in view, or too much of one is "
            "hidden to join its pieces."
        )
    if _is_ring(strands, ropes[-1]):
        raise DataError("The rope's ends lie on each other, so they cannot be told. Part them.")
    if strands.silhouette.prior and lead(costs, routing) < MIN_LEAD:
        raise DataError("The rope's pieces join up in more than one way. Uncover or untangle it.")
    return ropes[-1]


def finish(strands: Strands, line: np.ndarray) -> Centreline:
    """Carry a line in the silhouette out to the rope's tips, and return it in the image."""
    for _ in range(2):
        line = _to_tip(strands, line)[::-1]
    # The same end comes first whichever way the line was found: the one further left.
    if line[0] @ (1, 0.01) > line[-1] @ (1, 0.01):
        line = line[::-1]
    shape = strands.silhouette
    return Centreline(shape.to_image(line), shape.holds(line), strands.width * shape.scale)


def _is_ring(strands: Strands, line: np.ndarray) -> bool:
    if np.hypot(*(line[0] - line[-1])) > 4 * strands.width:
        return False
    leaving, entering = heading(line, 3 * strands.unit), -heading(line[::-1], 3 * strands.unit)
    closing = _bridge(line[-1], leaving, line[0], entering)
    return bool(leaving @ entering > 0.5 and strands.silhouette.holds(closing).all())


def _join(strands: Strands, ends: Ends, entries: list[int]) -> np.ndarray:
    parts = []
    for previous, entry in zip([None, *entries], entries, strict=False):
        if previous is not None:
            start, leaving = ends.points[previous ^ 1], ends.headings[previous ^ 1]
            parts.append(_bridge(start, leaving, ends.points[entry], -ends.headings[entry]))
        parts.append(strands.lines[entry // 2][:: -1 if entry % 2 else 1])
    return np.concatenate(parts)


def _bridge(
    start: np.ndarray, leaving: np.ndarray, end: np.ndarray, entering: np.ndarray
) -> np.ndarray:
    return bridges(start, leaving, end, entering, int(np.hypot(*(end - start))) + 1)


def _to_tip(strands: Strands, line: np.ndarray) -> np.ndarray:
    """Extend the last end: over a gap to a crumb that lies ahead, then as far as the mask goes."""
    unit, radius = strands.unit, strands.width / 2
    ahead = heading(line, min(3.5 * unit, max(unit, strands.length / 14)))
    if len(strands.crumbs):
        offsets = strands.crumbs - line[-1]
        distances = np.hypot(*offsets.T)
        # Among many crumbs, one that lies far ahead does so by chance.
        near = distances < min(0.4 * strands.length, (18 if len(offsets) < 3 else 5) * unit)
        clear = np.linalg.norm(strands.crumbs[:, None] - line, axis=2).min(axis=1) > 2 * radius
        alignment = np.where(near & clear, offsets @ ahead / (distances + 1e-9), 0)
        best = alignment.argmax()
        # Where the way there is known to be covered, the crumb need not lie so straight ahead.
        way = np.linspace(line[-1], strands.crumbs[best], 12)
        is_covered = strands.silhouette.prior and strands.silhouette.exposed(way) < 0.3
        if alignment[best] > np.cos(np.radians(60 if is_covered else 30)):
            crumb, chord = strands.crumbs[best], offsets[best] / distances[best]
            arriving = 2 * (chord @ ahead) * chord - ahead
            line = np.vstack([line, _bridge(line[-1], ahead, crumb, arriving), crumb])
            ahead = arriving
    rest = strands.silhouette.depth(line[-1], ahead, 12 * radius) - radius
    if rest < 0:
        # The line already reaches into the rounded end.
        along = arc_lengths(line)
        tip = max(along[-1] + rest, along[-1] / 2)
        return np.vstack([line[along < tip], at(line, along, np.array([tip]))])
    count = int(rest) + 1
    return np.vstack([line, line[-1] + np.arange(1, count + 1)[:, None] * rest / count * ahead])
