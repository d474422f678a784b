"""The paper's controllers. Each drags keypoints toward their counterparts in a subgoal."""

import numpy as np

from ved_core.rope import Rules
from ved_core.rope_rules import free_share
from ved_dlo_planner.compiled import compiled
from ved_dlo_planner.moves import MIN_DRAG, capped, pair_share, set_move

# Two grippers end no further apart than this share of the rope between them.
_SLACK = 0.97


@compiled
def _apart(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    return np.sqrt((a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2)


@compiled
def _leaves_slack(rope: np.ndarray, moves: np.ndarray) -> bool:
    left, right = int(moves[0, 0]), int(moves[1, 0])
    if left < 0 or right < 0:
        return True
    x = rope[right, 0] + moves[1, 1] - rope[left, 0] - moves[0, 1]
    y = rope[right, 1] + moves[1, 2] - rope[left, 1] - moves[0, 2]
    link = _apart(rope, left, rope, left + (1 if right > left else -1))
    return x * x + y * y <= (_SLACK * link * (right - left)) ** 2


@compiled
def _try(
    rules: Rules,
    rope: np.ndarray,
    cans: np.ndarray,
    subgoal: np.ndarray,
    moves: np.ndarray,
    arm: int,
    keypoint: int,
    guide: int,
    least: float,
) -> bool:
    """Have an arm drag `keypoint` the way that `guide` must go, if all of that can be done."""
    dx, dy = capped(rules, subgoal[guide, 0] - rope[guide, 0], subgoal[guide, 1] - rope[guide, 1])
    set_move(moves, arm, float(keypoint), dx, dy)
    if (
        dx * dx + dy * dy >= least**2
        and free_share(rules, arm, rope, cans, keypoint, dx, dy) >= 1
        and pair_share(rules, rope, moves) >= 1
        and _leaves_slack(rope, moves)
    ):
        return True
    set_move(moves, arm, -1.0, 0.0, 0.0)
    return False


@compiled
def lead(
    rules: Rules,
    rope: np.ndarray,
    cans: np.ndarray,
    subgoal: np.ndarray,
    moves: np.ndarray,
    least: float,
) -> None:
    """Fill resting `moves` with a drag of the worst-placed keypoint, or the nearest that may go.

    Drags shorter than `least` are passed over.
    """
    worst = 0
    for keypoint in range(len(rope)):
        if _apart(rope, keypoint, subgoal, keypoint) > _apart(rope, worst, subgoal, worst):
            worst = keypoint
    for offset in range(len(rope)):
        for keypoint in (worst - offset, worst + offset):
            if not 0 <= keypoint < len(rope):
                continue
            nearer = int(2 * rope[keypoint, 0] > rules.bases[0][0] + rules.bases[1][0])
            for arm in (nearer, 1 - nearer):
                if _try(rules, rope, cans, subgoal, moves, arm, keypoint, keypoint, least):
                    return


@compiled
def lead_and_follow(
    rules: Rules,
    rope: np.ndarray,
    cans: np.ndarray,
    subgoal: np.ndarray,
    moves: np.ndarray,
    least: float,
) -> None:
    """Add to `lead` a drag as far from the leader as is allowed, the way that its end must go."""
    lead(rules, rope, cans, subgoal, moves, least)
    leader = int(moves[1, 0] >= 0)
    led, last = int(moves[leader, 0]), len(rope) - 1
    if led < 0:
        return
    best, best_guide, farthest = -1, 0, 0.0
    for keypoint in range(len(rope)):
        distance = _apart(rope, keypoint, rope, led)
        guide = 0 if 2 * keypoint < last else last
        if distance > farthest and _try(
            rules, rope, cans, subgoal, moves, 1 - leader, keypoint, guide, MIN_DRAG
        ):
            best, best_guide, farthest = keypoint, guide, distance
    if best >= 0:
        _try(rules, rope, cans, subgoal, moves, 1 - leader, best, best_guide, MIN_DRAG)


@compiled
def drag_at_random(
    rules: Rules,
    rope: np.ndarray,
    cans: np.ndarray,
    subgoal: np.ndarray,
    moves: np.ndarray,
    least: float,
    draws: np.ndarray,
) -> None:
    """Give each arm a random one of its allowed drags. `draws` are three uniform numbers."""
    first = int(draws[2] < 0.5)
    for arm in (first, 1 - first):
        draw, count, chosen = draws[arm], 0, -1
        for keypoint in range(len(rope)):
            if _try(rules, rope, cans, subgoal, moves, arm, keypoint, keypoint, least):
                # Reservoir sampling, which stretches what is left of one draw for the next.
                count += 1
                if draw * count < 1:
                    chosen, draw = keypoint, draw * count
                else:
                    draw = (draw * count - 1) / (count - 1)
        if chosen >= 0:
            _try(rules, rope, cans, subgoal, moves, arm, chosen, chosen, least)


def aligned(subgoals: np.ndarray, rope: np.ndarray) -> np.ndarray:
    """Return (..., K, 2) subgoals scaled to the rope's length, and numbered from its nearer end."""
    centres = subgoals.mean(axis=-2, keepdims=True)
    scales = _length(rope) / _length(subgoals)
    subgoals = centres + (subgoals - centres) * scales[..., None, None]
    reverse = subgoals[..., ::-1, :]
    forward_miss, reverse_miss = (((s - rope) ** 2).sum((-2, -1)) for s in (subgoals, reverse))
    return np.ascontiguousarray(
        np.where((reverse_miss < forward_miss)[..., None, None], reverse, subgoals)
    )


def _length(ropes: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.norm(np.diff(ropes, axis=-2), axis=-1).sum(axis=-1))
