"""The paper's subgoals: the last state of the episode that is most similar by InfoNCE's measure."""

import numpy as np

from ved_dlo_planner.features import left_first, state_features
from ved_dlo_planner.method import Subgoals
from ved_dlo_planner.planner_file import PlannerFile
from ved_dlo_planner.subgoals import least


class ContrastiveSubgoals(Subgoals):
    def __init__(self, file: PlannerFile) -> None:
        self._rig, self._goals = file.card.rig, file.experience.goals
        self._encode = file.network("contrastive")
        keys = state_features(self._rig, left_first(self._goals), np.empty((0, 2)))
        self._keys = file.network("bilinear")(self._encode(keys))

    def propose(self, rope: np.ndarray, cans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        query = self._encode(state_features(self._rig, left_first(rope), cans))
        return self._goals[least(-(self._keys @ query))]
