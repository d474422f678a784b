"""Moves as networks give and take them."""

import numpy as np

from ved_core.rope import Rules
from ved_dlo_planner.moves import make_allowed, resting


def decode_moves(
    rules: Rules, rope: np.ndarray, cans: np.ndarray, output: np.ndarray
) -> np.ndarray:
    """Return the likeliest allowed moves of a network's output.

    For each arm, the output has a row for each keypoint and a last one for resting. A row is a
    logit and a displacement in full drags. The paper regresses the keypoint's index instead, which
    averages the two ends to the middle.
    """
    rows, moves = output.reshape(2, len(rope) + 1, 3), resting()
    logits = rows[:, :-1, 0] - rows[:, -1:, 0]
    for flat in np.argsort(-logits, axis=None, kind="stable"):
        arm, keypoint = divmod(int(flat), len(rope))
        if moves[arm, 0] >= 0:
            continue
        if moves[1 - arm, 0] >= 0 and np.exp(logits[arm].clip(max=20)).sum() < 1:
            continue
        trial = moves.copy()
        trial[arm] = keypoint, *(rules.max_drag * rows[arm, keypoint, 1:])
        make_allowed(rules, rope, cans, trial)
        if (trial[:, 0] >= 0).sum() > (moves[:, 0] >= 0).sum():
            moves = trial
    return moves


def move_features(moves: np.ndarray, keypoints: int, max_drag: float) -> np.ndarray:
    """Return (N, 3K) for (N, 2, 3) moves: whether each keypoint is held, and its displacement."""
    held = moves[..., :1] == np.arange(keypoints)
    values = np.concatenate([np.ones_like(moves[..., :1]), moves[..., 1:] / max_drag], axis=-1)
    return 3 * np.einsum("nak,nav->nkv", held, values).reshape(len(moves), -1).astype(np.float32)


def change_features(ropes: np.ndarray, targets: np.ndarray, max_drag: float) -> np.ndarray:
    """Return (..., 2K): how each keypoint is to move, in full drags and scaled to at most one."""
    change = (targets - ropes) / max_drag
    change /= np.maximum(np.linalg.norm(change, axis=-1).max(axis=-1), 1)[..., None, None]
    return change.reshape(*ropes.shape[:-2], -1).astype(np.float32)
