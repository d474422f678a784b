"""Random drags that are worth rolling out: toward a subgoal, toward the goal, or anywhere."""

import numpy as np

from ved_core.rope import Rules
from ved_core.rope_rules import depth_in, free_share
from ved_dlo_planner.compiled import compiled
from ved_dlo_planner.moves import resting, set_move

_DRAWS = 10
# How often one arm rests, and how often a pick is the outermost graspable keypoint.
_REST, _OUTERMOST = 0.25, 0.55
# How often a drag heads for a subgoal, and for the goal. The others go anywhere.
_TO_SUBGOAL, _TO_GOAL = 0.25, 0.4
_GOAL_SAMPLES = 6


def propose(
    rules: Rules,
    ropes: np.ndarray,
    cans: np.ndarray,
    subgoals: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return (N, 2, 3) moves, one for each of (N, K, 2) ropes."""
    moves, draws = resting(len(ropes)), rng.random((len(ropes), 3, _DRAWS))
    _propose(rules, np.ascontiguousarray(ropes), cans, subgoals, draws, moves)
    return moves


@compiled
def _propose(
    rules: Rules,
    ropes: np.ndarray,
    cans: np.ndarray,
    subgoals: np.ndarray,
    draws: np.ndarray,
    moves: np.ndarray,
) -> None:
    last = ropes.shape[1] - 1
    graspable = np.empty(last + 1, np.int64)
    for n in range(len(ropes)):
        rope, shared = ropes[n], draws[n, 2]
        subgoal = subgoals[int(shared[0] * len(subgoals))]
        # The left arm's end is mostly the one that is more to the left.
        left_end = 0 if (rope[0, 0] < rope[last, 0]) == (shared[1] < 0.8) else last
        first = int(shared[2] < 0.5)
        for arm in (first, 1 - first):
            if moves[n, first, 0] >= 0 and shared[3] < _REST:
                break
            count, draw = 0, draws[n, arm]
            for keypoint in range(last + 1):
                if free_share(rules, arm, rope, cans, keypoint, 0.0, 0.0) >= 0:
                    graspable[count] = keypoint
                    count += 1
            if count == 0:
                continue
            # An arm may also help the other's end along.
            owner = arm if draw[0] < 0.75 else 1 - arm
            end = left_end if owner == 0 else last - left_end
            keypoint = graspable[0 if end == 0 else count - 1]
            if draw[1] > _OUTERMOST:
                keypoint = graspable[int(draw[2] * count)]
            dx, dy, spread = rules.max_drag, 0.0, 2 * np.pi
            if draw[3] < _TO_SUBGOAL:
                dx, dy = (
                    subgoal[keypoint, 0] - rope[keypoint, 0],
                    subgoal[keypoint, 1] - rope[keypoint, 1],
                )
                spread = 0.5
            elif draw[3] < _TO_SUBGOAL + _TO_GOAL:
                dx, dy = _toward_goal(rules, owner, rope[end, 0], rope[end, 1], cans, draw[4])
                spread = 1.5
            angle = np.arctan2(dy, dx) + spread * (draw[5] - 0.5)
            length = rules.max_drag * min(0.2 + 2.5 * draw[6], 1.0)
            set_move(moves[n], arm, float(keypoint), length * np.cos(angle), length * np.sin(angle))


@compiled
def _toward_goal(
    rules: Rules, arm: int, x: float, y: float, cans: np.ndarray, phase: float
) -> tuple[float, float]:
    """Return the best of a few directions, for an end that goes a full drag along it."""
    best, best_x, best_y = -np.inf, 0.0, 0.0
    turn = 2 * np.pi / _GOAL_SAMPLES
    dx, dy = rules.max_drag * np.cos(phase * turn), rules.max_drag * np.sin(phase * turn)
    for _ in range(_GOAL_SAMPLES):
        depth = depth_in(rules.goal, rules.bases[arm], x + dx, y + dy, cans)
        if depth > best:
            best, best_x, best_y = depth, dx, dy
        dx, dy = dx * np.cos(turn) - dy * np.sin(turn), dx * np.sin(turn) + dy * np.cos(turn)
    return best_x, best_y
