"""Behavioural cloning: from the state straight to the explored episodes' action."""

import numpy as np

from ved_core.rope import Rules
from ved_dlo_planner.baselines.coding import decode_moves
from ved_dlo_planner.features import state_features
from ved_dlo_planner.method import Choice, Method
from ved_dlo_planner.planner_file import PlannerFile


class Cloning(Method):
    def __init__(self, rules: Rules, file: PlannerFile) -> None:
        self._rules, self._rig, self._network = rules, file.card.rig, file.network("cloning")

    def choose(self, rope: np.ndarray, cans: np.ndarray, rng: np.random.Generator) -> Choice:
        output = self._network(state_features(self._rig, rope, cans))
        return Choice(decode_moves(self._rules, rope, cans, output))
