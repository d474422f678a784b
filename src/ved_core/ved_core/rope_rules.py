"""Where the arms may grasp and drag, and when the task is done. Compiled, for planners' loops.

An arm is its index in SIDES. Each limit is written so that NaN fails it.
"""

import numpy as np
from numba import njit

from ved_core.rope import SIDES, Point, Region, RopeAction, RopeState, Rules

# Metres of rounding that `is_allowed` forgives, as when an action has been through a message.
_ROUNDING = 1e-6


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
    return bool(np.isfinite(rope.sum() + cans.sum()) and goal_depth(rules, rope, cans) >= 0)


@njit(cache=True)
def direction_at(rope: np.ndarray, keypoint: int) -> Point:
    """Return the rope's unit direction at a keypoint. The fingers open across it."""
    before, after = max(keypoint - 1, 0), min(keypoint + 1, len(rope) - 1)
    x, y = rope[after, 0] - rope[before, 0], rope[after, 1] - rope[before, 1]
    length = max(np.sqrt(x * x + y * y), 1e-12)
    return x / length, y / length


@njit(cache=True)
def gripper_fits(rules: Rules, x: float, y: float, direction: Point, cans: np.ndarray) -> bool:
    """Return whether a gripper's footprint, across a rope's direction, is clear of the cans."""
    ux, uy = direction
    for i in range(len(cans)):
        along = (x - cans[i, 0]) * ux + (y - cans[i, 1]) * uy
        across = (y - cans[i, 1]) * ux - (x - cans[i, 0]) * uy
        if not along**2 + max(abs(across) - rules.span, 0.0) ** 2 >= rules.grasp.can_distance**2:
            return False
    return True


@njit(cache=True)
def _entry(x: float, y: float, dx: float, dy: float, radius: float) -> float:
    """Return the share of a move after which a point enters a disc around the origin."""
    square, inward = dx * dx + dy * dy, -(x * dx + y * dy)
    root = inward * inward - square * (x * x + y * y - radius * radius)
    return (inward - np.sqrt(root)) / square if inward > 0 and root > 0 else np.inf


@njit(cache=True)
def _exit(region: Region, base: Point, x: float, y: float, dx: float, dy: float) -> float:
    """Return the share of a move after which a point leaves the table or an arm's reach."""
    share = _entry(x - base[0], y - base[1], dx, dy, region.inner)
    if dx != 0:
        share = min(share, ((region.high[0] if dx > 0 else region.low[0]) - x) / dx)
    if dy != 0:
        share = min(share, ((region.high[1] if dy > 0 else region.low[1]) - y) / dy)
    x, y, square = x - base[0], y - base[1], dx * dx + dy * dy
    if square > 0:
        outward = x * dx + y * dy
        root = outward * outward + square * max(region.outer**2 - x * x - y * y, 0.0)
        share = min(share, (np.sqrt(root) - outward) / square)
    return share


@njit(cache=True)
def free_share(
    rules: Rules, arm: int, rope: np.ndarray, cans: np.ndarray, keypoint: int, dx: float, dy: float
) -> float:
    """Return how much of a drag, from 0 to 1, stays graspable, or -1 if its pick is not."""
    x, y, base = rope[keypoint, 0], rope[keypoint, 1], rules.bases[arm]
    if not (np.isfinite(x + y + dx + dy) and depth_in(rules.grasp, base, x, y, cans) >= 0):
        return -1.0
    if rules.span > 0 and not gripper_fits(rules, x, y, direction_at(rope, keypoint), cans):
        return -1.0
    share = min(_exit(rules.grasp, base, x, y, dx, dy), 1.0)
    for i in range(len(cans)):
        share = min(share, _entry(x - cans[i, 0], y - cans[i, 1], dx, dy, rules.grasp.can_distance))
    return max(share, 0.0)


@njit(cache=True)
def apart_share(rules: Rules, x: float, y: float, dx: float, dy: float) -> float:
    """Return how much of two drags, from 0 to 1, keeps the grippers apart, or -1 if none does.

    The drags start and end together. (x, y) is the right pick less the left one, and (dx, dy)
    is how that changes.
    """
    if not (x > 0 and x * x + y * y >= rules.separation**2 and np.isfinite(dx + dy)):
        return -1.0
    share = min(_entry(x, y, dx, dy, rules.separation), 1.0)
    return max(min(share, x / -dx) if dx < 0 else share, 0.0)


@njit(cache=True)
def count_graspable(rules: Rules, rope: np.ndarray, cans: np.ndarray) -> int:
    """Return how many keypoints either arm may pick."""
    count = 0
    for keypoint in range(len(rope)):
        for arm in range(2):
            if free_share(rules, arm, rope, cans, keypoint, 0.0, 0.0) >= 0:
                count += 1
                break
    return count


def as_arrays(state: RopeState) -> tuple[np.ndarray, np.ndarray]:
    """Return copies of a state's rope and cans, in the one layout that is compiled for."""
    rope, cans = (np.array(points, np.float64, order="C") for points in (state.rope, state.cans))
    return rope, cans.reshape(-1, 2)


def is_allowed(rules: Rules, state: RopeState, action: RopeAction) -> bool:
    """Return whether an action keeps every rule. An empty one does not."""
    rope, cans = as_arrays(state)
    if not (action and np.isfinite(rope).all() and np.isfinite(cans).all()):
        return False
    moves = {side: np.subtract(drag.place, drag.pick, dtype=float) for side, drag in action.items()}
    for side, drag in action.items():
        length = float(np.hypot(*moves[side]))
        if not (
            0 <= drag.keypoint < len(rope)
            and np.hypot(*(drag.pick - rope[drag.keypoint])) <= _ROUNDING
            and length <= rules.max_drag + _ROUNDING
        ):
            return False
        share = free_share(rules, SIDES.index(side), rope, cans, int(drag.keypoint), *moves[side])
        if not (share >= 0 and (1 - share) * length <= _ROUNDING):
            return False
    if len(action) == 1:
        return True
    gap = rope[action["right"].keypoint] - rope[action["left"].keypoint]
    change = moves["right"] - moves["left"]
    return bool(apart_share(rules, *gap, *change) >= 1 and gap[0] + change[0] > 0)
