"""Where the arms may grasp and drag, and when the task is done. Compiled, for planners' loops.

An arm is its index in SIDES. Each limit is written so that NaN fails it.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

Point = tuple[float, float]


class Region(NamedTuple):
    """Inside a rectangle, `inner` to `outer` from an arm's base, and away from cans' centres."""

    low: Point
    high: Point
    inner: float
    outer: float
    can_distance: float


class Rules(NamedTuple):
    """
    Attributes:
        grasp: Where a gripper may be while it holds the rope.
        goal: Where an end counts as graspable.
        separation: The least distance between the grippers.
        span: How far the gripper's footprint reaches to each side, across the rope. All of that
            line keeps `grasp.can_distance`. Zero for a gripper that is a point.
        clamped: The fingers hold the rope's direction too, where a point lets it turn.
    """

    bases: tuple[Point, Point]
    grasp: Region
    goal: Region
    max_drag: float
    separation: float
    span: float
    clamped: bool
    rope_radius: float
    max_bend: float
    can_radius: float


@njit(cache=True)
def depth_in(region: Region, base: Point, x: float, y: float, cans: np.ndarray) -> float:
    """Return how far a point is inside an arm's region. It is negative outside."""
    radius = np.sqrt((x - base[0]) ** 2 + (y - base[1]) ** 2)
    depth = min(radius - region.inner, region.outer - radius)
    depth = min(depth, x - region.low[0], region.high[0] - x, y - region.low[1], region.high[1] - y)
    for i in range(len(cans)):
        distance = np.sqrt((x - cans[i, 0]) ** 2 + (y - cans[i, 1]) ** 2)
        depth = min(depth, distance - region.can_distance)
    return depth


@njit(cache=True)
def goal_depth(rules: Rules, rope: np.ndarray, cans: np.ndarray) -> float:
    """Return how far the worse end is inside the goal, with the ends shared out the better way."""
    best = -np.inf
    for first, last in ((0, -1), (-1, 0)):
        left = depth_in(rules.goal, rules.bases[0], rope[first, 0], rope[first, 1], cans)
        right = depth_in(rules.goal, rules.bases[1], rope[last, 0], rope[last, 1], cans)
        best = max(best, min(left, right))
    return best


@njit(cache=True)
def is_solved(rules: Rules, rope: np.ndarray, cans: np.ndarray) -> bool:
    return bool(np.isfinite(rope).all() and goal_depth(rules, rope, cans) >= 0)


@njit(cache=True)
def direction_at(rope: np.ndarray, keypoint: int) -> Point:
    """Return the rope's unit direction at a keypoint. The fingers open across it."""
    before, after = max(keypoint - 1, 0), min(keypoint + 1, len(rope) - 1)
    x, y = rope[after, 0] - rope[before, 0], rope[after, 1] - rope[before, 1]
    length = max(np.sqrt(x * x + y * y), 1e-12)
    return x / length, y / length
