"""Inverse dynamics: the action that a network expects to lead to the auto-encoder's subgoal."""

import numpy as np

from ved_core.rope import Rules
from ved_dlo_planner.baselines.coding import change_features, decode_moves
from ved_dlo_planner.control import aligned
from ved_dlo_planner.features import state_features
from ved_dlo_planner.method import Choice, Method
from ved_dlo_planner.planner_file import PlannerFile
from ved_dlo_planner.subgoals.nearest import auto_encoder


class InverseDynamics(Method):
    def __init__(self, rules: Rules, file: PlannerFile) -> None:
        self._rules, self._rig = rules, file.card.rig
        self._network, self._subgoals = file.network("inverse-dynamics"), auto_encoder(file)

    def choose(self, rope: np.ndarray, cans: np.ndarray, rng: np.random.Generator) -> Choice:
        subgoal = aligned(self._subgoals.propose(rope, cans, rng)[0], rope)
        change = change_features(rope, subgoal, self._rules.max_drag)
        output = self._network(np.concatenate([state_features(self._rig, rope, cans), change]))
        return Choice(decode_moves(self._rules, rope, cans, output), subgoal)
