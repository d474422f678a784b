"""Completes the visible part of a rope to the length that the rig gives it.

Whatever length is missing lies in the gaps or beyond the two ends. Many possible tails are laid at
each end, and one counts only as far as it stays under cover and out of the cans.
"""

from functools import cache

import numpy as np

from ved_core.errors import DataError
from ved_core.rope_rig import RopeRig
from ved_perception.rope.curves import Centreline, arc_lengths, at, heading
from ved_perception.rope.silhouette import Hides
from ved_perception.rope.tracing import SeveralRopes

MIN_SEEN = 0.55
# As shares of the length: how well it is measured, and how far it may be from the rig's.
LENGTH_DEVIATION = 0.006
LENGTH_TOLERANCE = 0.05
# The most that the keypoints' place along the rope may be in doubt, as a share of its length.
MAX_SLIDE = 0.035
# How much longer than its smoothest bridge the rope in a gap may be.
GAP_SLACK = 0.2
# The share of a joint's bend that the next one is expected to have.
BEND_MEMORY = 0.7
TAILS, STEPS = 96, 48


def complete(line: Centreline, cans: np.ndarray, hides: Hides, rig: RopeRig) -> Centreline:
    """Return the whole rope, given what was traced of it in the table's coordinates."""
    whole, along = rig.rope.length, arc_lengths(line.points)
    traced, in_gaps = along[-1], np.diff(along)[~line.seen[1:]].sum()
    missing = whole - traced
    if traced - in_gaps > (1 + LENGTH_TOLERANCE) * whole and in_gaps > 0.1 * whole:
        raise SeveralRopes(
            f"Two ropes are in view: the pieces add up to {traced - in_gaps:.2f} m, and the rig's "
            f"rope.length is {whole:.2f} m."
        )
    if missing < -LENGTH_TOLERANCE * whole - 0.1 * in_gaps:
        raise DataError(
            f"The rope in view is {traced:.2f} m long, but the rig's rope.length is {whole:.2f} m. "
            "Check that, the calibration, and that there is only one rope."
        )
    if traced - in_gaps < MIN_SEEN * whole:
        raise DataError(
            f"Only {traced - in_gaps:.2f} m of the rig's {whole:.2f} m of rope is in view: too "
            "little to be sure of its shape. Uncover it, or check rope.length and rope.color."
        )
    if missing < LENGTH_DEVIATION * whole:
        return line

    stations = np.linspace(0, missing, min(STEPS, 2 + int(2 * missing / rig.rope.radius)))
    first, last = (
        _tails(way, stations, cans, hides, rig) for way in (line.points[::-1], line.points)
    )
    rest = missing - stations[:, None] - stations
    deviation = LENGTH_DEVIATION * whole + np.where(rest > 0, 0.25 * GAP_SLACK, 0.02) * in_gaps
    allowed = rest < LENGTH_TOLERANCE * whole + GAP_SLACK * in_gaps
    # Heavy tails, since a rope's length may be a little off in the rig.
    odds = np.outer(first[1].mean(axis=0), last[1].mean(axis=0))
    odds *= allowed / (1 + (rest / deviation) ** 2 / 3) ** 2
    if odds.sum() < 1e-5:
        raise DataError(
            f"The rope in view is {traced:.2f} m long and nothing hides its ends, but the rig's "
            f"rope.length is {whole:.2f} m. Check that, rope.color and the calibration."
        )
    odds /= odds.sum()
    slide = (stations[:, None] - stations) / 2
    if np.sqrt((odds * slide**2).sum() - (odds * slide).sum() ** 2) > MAX_SLIDE * whole:
        raise DataError(
            f"{missing:.2f} m of the rope is hidden, and it could be at either end. Uncover one."
        )
    before, after = (
        _likeliest(*tails, shares)
        for tails, shares in ((first, odds.sum(axis=1)), (last, odds.sum(axis=0)))
    )
    points = np.vstack([before[::-1], line.points, after])
    # The last half-width before a cut edge is in plain view, though the tracing stops short of it.
    seen_before, seen_after = (
        (stations[1 : len(tail) + 1] <= rig.rope.radius) & end_seen
        for tail, end_seen in ((before, line.seen[0]), (after, line.seen[-1]))
    )
    seen = np.concatenate([seen_before[::-1], line.seen, seen_after])
    return Centreline(points, seen, line.width)


def _tails(
    line: np.ndarray, stations: np.ndarray, cans: np.ndarray, hides: Hides, rig: RopeRig
) -> tuple[np.ndarray, np.ndarray]:
    """Return (TAILS, S, 2) ways on from the last point, and the odds of ending at each station."""
    rope, step = rig.rope, stations[1]
    link = rope.length / (rope.keypoints - 1)
    ahead = heading(line, max(6 * rope.radius, 0.75 * link))
    bends = 0.55 * rope.max_bend * np.sqrt(step / link) * _wiggles()[:, : len(stations) - 1]
    # A rope that was bending goes on doing so for a little.
    along = arc_lengths(line)
    a, b, c = at(line, along, along[-1] - link * np.array([2, 1, 0])) @ (1, 1j)
    bends += (
        np.angle((c - b) * np.conj(b - a)) * step / link * BEND_MEMORY ** (1 + stations[1:] / link)
    )
    steps = step * complex(*ahead) * np.exp(1j * np.cumsum(bends, axis=1))
    tails = complex(*line[-1]) + np.cumsum(np.pad(steps, ((0, 0), (1, 0))), axis=1)
    # Each point is tested a little ahead, where the tip would be if the rope ended there.
    tips = tails[:, 1:] + steps * (1.3 * rope.radius / step)
    clashes = 1.0 * ~hides(np.stack([tips.real, tips.imag], axis=-1))
    for can in cans:
        clashes += np.abs(tails[:, 1:] - complex(*can)) < rig.cans.radius + 0.5 * rope.radius
    odds = np.exp(-np.cumsum(clashes, axis=1) * (2 * step / rope.radius))
    # Ending at once needs no cover, so it competes with every longer tail together.
    odds = np.hstack([np.ones((TAILS, 1)), odds * min(1, step / rope.radius)])
    return np.stack([tails.real, tails.imag], axis=-1), odds


def _likeliest(tails: np.ndarray, odds: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the mean of the tails that reach the median length, without its first point."""
    count = int(np.searchsorted(np.cumsum(shares), 0.5))
    steps = np.tensordot(odds[:, count], np.diff(tails[:, : count + 1], axis=1), axes=1)
    # Averaging directions, not places, keeps the tail's length.
    steps *= np.linalg.norm(tails[0, 1] - tails[0, 0]) / np.linalg.norm(steps, axis=1)[:, None]
    return np.asarray(tails[0, 0] + np.cumsum(steps, axis=0))


@cache
def _wiggles() -> np.ndarray:
    """Fixed, so that an image has one answer, and mirrored, so that no side is favoured."""
    half = np.random.default_rng(0).standard_normal((TAILS // 2, STEPS))
    return np.vstack([half, -half])
