"""Action map: a learned value for a full drag of each keypoint, in each of eight directions."""

import numpy as np

from ved_core.rope import Rules
from ved_dlo_planner.features import state_features
from ved_dlo_planner.method import Choice, Method
from ved_dlo_planner.moves import make_all_allowed, pair_share, resting
from ved_dlo_planner.planner_file import PlannerFile

DIRECTIONS = 8


def primitives(rules: Rules, keypoints: int) -> np.ndarray:
    """Return (2, 8K, 2, 3) moves: each primitive by the left arm, and each by the right."""
    keypoint, direction = np.divmod(np.arange(DIRECTIONS * keypoints), DIRECTIONS)
    drags = rules.max_drag * np.exp(2j * np.pi * direction / DIRECTIONS)
    moves = resting(2, len(drags))
    moves[0, :, 0] = moves[1, :, 1] = np.stack([keypoint, drags.real, drags.imag], axis=1)
    return moves


def allowed_primitives(
    rules: Rules, rope: np.ndarray, cans: np.ndarray, moves: np.ndarray
) -> np.ndarray:
    """Return which of `primitives` keep the rules for most of their length, and cut them to it."""
    make_all_allowed(rules, rope, cans, moves.reshape(-1, 2, 3))
    return np.asarray((moves[..., 1:] ** 2).sum(axis=(2, 3)) >= (0.6 * rules.max_drag) ** 2)


class ActionMap(Method):
    def __init__(self, rules: Rules, file: PlannerFile) -> None:
        self._rules, self._rig, self._network = rules, file.card.rig, file.network("action-map")

    def choose(self, rope: np.ndarray, cans: np.ndarray, rng: np.random.Generator) -> Choice:
        moves = primitives(self._rules, len(rope))
        allowed = allowed_primitives(self._rules, rope, cans, moves)
        values = np.where(allowed, self._network(state_features(self._rig, rope, cans)), -np.inf)
        if not allowed.any():
            return Choice(resting())
        arm, index = np.unravel_index(values.argmax(), values.shape)
        chosen, other = moves[arm, index], 1 - arm
        # The other arm joins in with its best primitive that gains and keeps its distance.
        for index in np.argsort(-values[other], kind="stable")[: (values[other] > 0).sum()]:
            both = chosen.copy()
            both[other] = moves[other, index, other]
            if pair_share(self._rules, rope, both) >= 1:
                return Choice(both)
        return Choice(chosen)
