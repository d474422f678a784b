"""Actions as arrays, for compiled loops and networks.

`moves` is (2, 3): for the left arm and then the right, a keypoint and its displacement. An arm
that rests has keypoint -1 and no displacement.
"""

import numpy as np

from ved_core.rope import SIDES, Drag, RopeAction, Rules
from ved_core.rope_rules import apart_share, free_share
from ved_dlo_planner.compiled import compiled

# An action that is shorter than this, in metres, is not worth making.
MIN_DRAG = 0.002
# How far short of a limit a drag stops, so that its keypoint can be picked again.
_BACK_OFF, _BACK_OFF_WITH_ARMS = 0.001, 0.003


def resting(*shape: int) -> np.ndarray:
    """Return (*shape, 2, 3) moves in which both arms rest."""
    moves = np.zeros((*shape, 2, 3))
    moves[..., 0] = -1
    return moves


def as_moves(action: RopeAction) -> np.ndarray:
    rows: list[tuple[float, ...]] = [(-1.0, 0.0, 0.0)] * 2
    for side, drag in action.items():
        rows[SIDES.index(side)] = drag.keypoint, *(drag.place - drag.pick).tolist()
    return np.array(rows, np.float64)


def as_action(rope: np.ndarray, moves: np.ndarray) -> RopeAction:
    return {
        side: Drag(int(move[0]), rope[int(move[0])].copy(), rope[int(move[0])] + move[1:])
        for side, move in zip(SIDES, moves, strict=True)
        if move[0] >= 0
    }


@compiled
def set_move(moves: np.ndarray, arm: int, keypoint: float, dx: float, dy: float) -> None:
    moves[arm, 0], moves[arm, 1], moves[arm, 2] = keypoint, dx, dy


@compiled
def capped(rules: Rules, dx: float, dy: float) -> tuple[float, float]:
    """Return a displacement, shortened to the longest drag."""
    scale = min((rules.max_drag - 1e-9) / max(np.sqrt(dx * dx + dy * dy), 1e-12), 1.0)
    return dx * scale, dy * scale


@compiled
def pair_share(rules: Rules, rope: np.ndarray, moves: np.ndarray) -> float:
    """Return `apart_share` of moves, which is 1 if an arm rests."""
    left, right = int(moves[0, 0]), int(moves[1, 0])
    if left < 0 or right < 0:
        return 1.0
    x, y = rope[right, 0] - rope[left, 0], rope[right, 1] - rope[left, 1]
    return apart_share(rules, x, y, moves[1, 1] - moves[0, 1], moves[1, 2] - moves[0, 2])


@compiled
def make_allowed(rules: Rules, rope: np.ndarray, cans: np.ndarray, moves: np.ndarray) -> None:
    """Shorten moves until they keep the rules, and rest an arm whose drag cannot."""
    back_off = _BACK_OFF_WITH_ARMS if rules.clamped else _BACK_OFF
    for arm in range(2):
        keypoint = int(moves[arm, 0])
        dx, dy = capped(rules, moves[arm, 1], moves[arm, 2])
        length, share = np.sqrt(dx * dx + dy * dy), 0.0
        if 0 <= keypoint < len(rope) and length >= MIN_DRAG:
            beyond = 1 + back_off / length
            free = free_share(rules, arm, rope, cans, keypoint, beyond * dx, beyond * dy)
            share = min(free * beyond - back_off / length, 1.0)
        if share * length >= MIN_DRAG:
            set_move(moves, arm, float(keypoint), share * dx, share * dy)
        else:
            set_move(moves, arm, -1.0, 0.0, 0.0)
    share = pair_share(rules, rope, moves)
    if share < 0.5:
        shorter = moves[1, 1] ** 2 + moves[1, 2] ** 2 < moves[0, 1] ** 2 + moves[0, 2] ** 2
        set_move(moves, int(shorter), -1.0, 0.0, 0.0)
    elif share < 1:
        share *= 0.99
        for arm in range(2):
            set_move(moves, arm, moves[arm, 0], share * moves[arm, 1], share * moves[arm, 2])


@compiled
def make_all_allowed(
    rules: Rules, rope: np.ndarray, cans: np.ndarray, moves: np.ndarray
) -> np.ndarray:
    """Apply `make_allowed` to (N, 2, 3) moves. Return which of them still drag."""
    drags = np.empty(len(moves), np.bool_)
    for n in range(len(moves)):
        make_allowed(rules, rope, cans, moves[n])
        drags[n] = max(moves[n, 0, 0], moves[n, 1, 0]) >= 0
    return drags
