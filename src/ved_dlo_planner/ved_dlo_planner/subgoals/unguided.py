"""Subgoals that ignore the state."""

import numpy as np

from ved_dlo_planner.method import Subgoals
from ved_dlo_planner.planner_file import PlannerFile


class FixedSubgoal(Subgoals):
    """One for all episodes: the most typical, so that the result is not one draw's luck."""

    def __init__(self, file: PlannerFile) -> None:
        goals = file.experience.goals
        self._goal = goals[[((goals - goals.mean(axis=0)) ** 2).sum(axis=(1, 2)).argmin()]]

    def propose(self, rope: np.ndarray, cans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self._goal


class RandomSubgoal(Subgoals):
    """A new one for each episode."""

    def __init__(self, file: PlannerFile) -> None:
        self._goals = file.experience.goals
        self._index: int | None = None

    def reset(self) -> None:
        self._index = None

    def propose(self, rope: np.ndarray, cans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self._index is None:
            self._index = int(rng.integers(len(self._goals)))
        return self._goals[[self._index]]
