"""The paper's subgoals: the last state of the episode that is most similar by InfoNCE's measure."""

import numpy as np

from ved_dlo_planner.features import rope_features, state_features
from ved_dlo_planner.method import Subgoals
from ved_dlo_planner.planner_file import PlannerFile


class ContrastiveSubgoals(Subgoals):
    def __init__(self, file: PlannerFile) -> None:
        self._rig, self._goals = file.card.rig, file.experience.goals
        self._encode = file.network("contrastive")
        self._keys = file.network("contrastive-keys")(rope_features(self._rig, self._goals))

    def ranked(self, rope: np.ndarray, cans: np.ndarray, count: int) -> np.ndarray:
        """Return the `count` best subgoals, best first."""
        # Either end may be the first.
        queries = self._encode(state_features(self._rig, np.stack([rope, rope[::-1]]), cans))
        distances = -np.maximum(self._keys @ queries[0], self._keys @ queries[1])
        best = np.argpartition(distances, min(count, len(distances)) - 1)[:count]
        return self._goals[best[np.argsort(distances[best])]]

    def propose(self, rope: np.ndarray, cans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.ranked(rope, cans, 1)[0]
