"""How good a plan is, in actions. Less is better."""

import numpy as np

from ved_core.rope import Rules
from ved_core.rope_rules import count_graspable, depth_in, goal_depth
from ved_dlo_planner.compiled import compiled

# What a plan pays for not reaching the goal. It is more than any that does reach it pays.
UNSOLVED = 1000.0
# Metres inside the goal at which a plan counts as there, and past which deeper is no better.
_ENOUGH, _DEEP, _DEEP_WITH_ARMS = 0.0005, 0.004, 0.03
# Of the nearer end's distance from the goal. Both ends can move at once, so it matters less.
_NEARER_END = 0.5
# How much further a keypoint has to go, in effect, while no arm can hold it.
_OUT_OF_HAND = 1.8
# Actions for each metre that a gripper pushes along a stretch of rope with at least so many links.
_PUSH, _PUSHED_LINKS = 8.0, 5


@compiled
def is_there(rules: Rules, rope: np.ndarray, cans: np.ndarray) -> bool:
    return goal_depth(rules, rope, cans) >= _ENOUGH


@compiled
def _way_to_goal(rules: Rules, arm: int, rope: np.ndarray, cans: np.ndarray, end: int) -> float:
    """Return how far an end must go to be deep in an arm's goal.

    An end that is out of hand mostly has to follow the rope, so it may leave from any keypoint.
    """
    deep, best = _DEEP_WITH_ARMS if rules.clamped else _DEEP, np.inf
    link = np.sqrt((rope[1, 0] - rope[0, 0]) ** 2 + (rope[1, 1] - rope[0, 1]) ** 2)
    for links in range(len(rope)):
        if links * link >= best:
            break
        x, y = rope[abs(end - links), 0], rope[abs(end - links), 1]
        depth = depth_in(rules.goal, rules.bases[arm], x, y, cans)
        way = max(deep - depth, 0.0)
        if depth < 0 and depth_in(rules.goal, rules.bases[1 - arm], x, y, cans) < 0:
            way -= (_OUT_OF_HAND - 1) * depth
        best = min(best, links * link + way)
    return best


@compiled
def shortfall(rules: Rules, rope: np.ndarray, cans: np.ndarray) -> float:
    """Return how far the ends are from deep in the goal, in full drags."""
    best, last = np.inf, len(rope) - 1
    for end in (0, last):
        left = _way_to_goal(rules, np.int64(0), rope, cans, end)
        right = _way_to_goal(rules, np.int64(1), rope, cans, last - end)
        best = min(best, max(left, right) + _NEARER_END * min(left, right))
    return best / rules.max_drag


@compiled
def _outside(rules: Rules, rope: np.ndarray) -> float:
    """Return how far the rope is off the table, or into the inner half of an arm's near limit."""
    low, high, worst = rules.grasp.low, rules.grasp.high, 0.0
    for i in range(len(rope)):
        x, y = rope[i, 0], rope[i, 1]
        worst = max(worst, low[0] - x, x - high[0], low[1] - y, y - high[1])
        for base in rules.bases:
            distance = np.sqrt((x - base[0]) ** 2 + (y - base[1]) ** 2)
            worst = max(worst, rules.goal.inner / 2 + rules.rope_radius - distance)
    return worst


@compiled
def _pushed(rope: np.ndarray, keypoint: int, dx: float, dy: float) -> float:
    """Return how far a drag pushes into the rope. Which way that buckles, no model can say."""
    most = 0.0
    for other in (keypoint - _PUSHED_LINKS, keypoint + _PUSHED_LINKS):
        if 0 <= other < len(rope):
            x, y = rope[other, 0] - rope[keypoint, 0], rope[other, 1] - rope[keypoint, 1]
            most = max(most, (dx * x + dy * y) / np.sqrt(x * x + y * y))
    return most


@compiled
def risk(
    rules: Rules,
    before: np.ndarray,
    moves: np.ndarray,
    rope: np.ndarray,
    cans: np.ndarray,
    wary: bool,
) -> float:
    """Return the price of what could go wrong when real arms make `moves`, and leave `rope`."""
    if not rules.clamped:
        return 0.0
    price = 40 * max(_outside(rules, rope) - 0.5 * _outside(rules, before), 0.0)
    for arm in range(2):
        # A held end goes where it is put. Any other end goes where friction takes it.
        if 0 < moves[arm, 0] < len(rope) - 1:
            price += 0.02
        if wary and moves[arm, 0] >= 0:
            price += _PUSH * _pushed(before, int(moves[arm, 0]), moves[arm, 1], moves[arm, 2])
    if not is_there(rules, rope, cans):
        price += 0.15 * max(3 - count_graspable(rules, rope, cans), 0) ** 2
    return price
