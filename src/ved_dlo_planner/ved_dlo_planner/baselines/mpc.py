"""One-step MPC: the random action that a learned model puts nearest the auto-encoder's subgoal."""

import numpy as np

from ved_core.rope import Rules
from ved_dlo_planner.baselines.coding import move_features
from ved_dlo_planner.control import aligned
from ved_dlo_planner.features import state_features
from ved_dlo_planner.method import Choice, Method
from ved_dlo_planner.moves import make_all_allowed, resting
from ved_dlo_planner.planner_file import PlannerFile
from ved_dlo_planner.subgoals.nearest import auto_encoder

_SAMPLES = 1000


class Mpc(Method):
    def __init__(self, rules: Rules, file: PlannerFile) -> None:
        self._rules, self._rig = rules, file.card.rig
        self._network, self._subgoals = file.network("forward-dynamics"), auto_encoder(file)

    def choose(self, rope: np.ndarray, cans: np.ndarray, rng: np.random.Generator) -> Choice:
        subgoal, drag = (
            aligned(self._subgoals.propose(rope, cans, rng)[0], rope),
            self._rules.max_drag,
        )
        moves = resting(_SAMPLES)
        moves[..., 0] = rng.integers(len(rope), size=(_SAMPLES, 2))
        moves[..., 1:] = rng.normal(0, drag, (_SAMPLES, 2, 2))
        moves = moves[make_all_allowed(self._rules, rope, cans, moves)]
        if not len(moves):
            return Choice(resting(), subgoal)
        states = np.tile(state_features(self._rig, rope, cans), (len(moves), 1))
        change = drag * self._network(np.hstack([states, move_features(moves, len(rope), drag)]))
        misses = ((change - (subgoal - rope).ravel()) ** 2).sum(axis=1)
        return Choice(moves[misses.argmin()], subgoal)
