"""The paper's loop: choose a subgoal anew at each step, and let a controller head for it."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from ved_core.rope import Rules
from ved_dlo_planner.control import aligned, drag_at_random, lead, lead_and_follow
from ved_dlo_planner.features import left_first
from ved_dlo_planner.method import Choice, Method, Subgoals
from ved_dlo_planner.moves import MIN_DRAG, resting
from ved_dlo_planner.planner_file import PlannerFile

Controller = Literal["leader-follower", "leader", "random"]

# The share of a full drag for which a lower-ranked subgoal is preferred to a better one.
_WORTHWHILE = 0.9
# An action that moved the rope by less than this share of a drag has jammed.
_STUCK = 0.2


class Following(Method):
    def __init__(
        self,
        subgoals: Callable[[PlannerFile], Subgoals],
        controller: Controller,
        rules: Rules,
        file: PlannerFile,
    ) -> None:
        self._subgoals, self._controller, self._rules = subgoals(file), controller, rules
        self._last_rope: np.ndarray | None = None

    def reset(self) -> None:
        self._subgoals.reset()
        self._last_rope = None

    def choose(self, rope: np.ndarray, cans: np.ndarray, rng: np.random.Generator) -> Choice:
        subgoals = aligned(self._subgoals.propose(rope, cans, rng), rope)
        moved = (
            np.inf if self._last_rope is None else np.abs(left_first(rope) - self._last_rope).max()
        )
        self._last_rope = left_first(rope)
        # Two arms that held the rope fast between them would only do so again.
        alone = self._controller == "leader" or moved < _STUCK * self._rules.max_drag
        # Short drags near a subgoal that cannot be reached are how the paper's loop gets stuck.
        for least in (_WORTHWHILE * self._rules.max_drag, MIN_DRAG):
            for subgoal in subgoals:
                moves = resting()
                task = self._rules, rope, cans, subgoal, moves, least
                if self._controller == "random":
                    drag_at_random(*task, rng.random(3))
                else:
                    (lead if alone else lead_and_follow)(*task)
                if moves[:, 0].max() >= 0:
                    return Choice(moves, subgoal)
        return Choice(resting(), subgoals[0])
