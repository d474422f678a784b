"""The paper's loop: choose a subgoal anew at each step, and let a controller head for it."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from ved_core.rope_rules import Rules
from ved_dlo_planner.control import aligned, drag_at_random, lead, lead_and_follow
from ved_dlo_planner.method import Choice, Method, Subgoals
from ved_dlo_planner.moves import resting
from ved_dlo_planner.planner_file import PlannerFile

Controller = Literal["leader-follower", "leader", "random"]


class Following(Method):
    def __init__(
        self,
        subgoals: Callable[[PlannerFile], Subgoals],
        controller: Controller,
        rules: Rules,
        file: PlannerFile,
    ) -> None:
        self._subgoals, self._controller, self._rules = subgoals(file), controller, rules

    def reset(self) -> None:
        self._subgoals.reset()

    def choose(self, rope: np.ndarray, cans: np.ndarray, rng: np.random.Generator) -> Choice:
        subgoal, moves = aligned(self._subgoals.propose(rope, cans, rng), rope), resting()
        if self._controller == "random":
            drag_at_random(self._rules, rope, cans, subgoal, moves, rng.random(3))
        else:
            control = lead if self._controller == "leader" else lead_and_follow
            control(self._rules, rope, cans, subgoal, moves)
        return Choice(moves, subgoal)
