"""Subgoals from the episode of the nearest explored state, in plain or in learned coordinates."""

from collections.abc import Callable

import numpy as np

from ved_dlo_planner.features import left_first, state_features
from ved_dlo_planner.method import Subgoals
from ved_dlo_planner.planner_file import PlannerFile
from ved_dlo_planner.subgoals import least


class NearestSubgoals(Subgoals):
    def __init__(self, file: PlannerFile, embed: Callable[[np.ndarray], np.ndarray]) -> None:
        self._rig, self._data, self._embed = file.card.rig, file.experience, embed
        ropes, cans = left_first(self._data.ropes), self._data.cans[self._data.episode]
        self._keys = embed(state_features(self._rig, ropes, cans))
        self._half_squares = (self._keys**2).sum(axis=1) / 2

    def propose(self, rope: np.ndarray, cans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        query = self._embed(state_features(self._rig, left_first(rope), cans))
        nearest = least(self._half_squares - self._keys @ query)
        return self._data.goals[self._data.episode[nearest]]


def template(file: PlannerFile) -> NearestSubgoals:
    return NearestSubgoals(file, lambda features: features)


def auto_encoder(file: PlannerFile) -> NearestSubgoals:
    return NearestSubgoals(file, file.network("auto-encoder"))
