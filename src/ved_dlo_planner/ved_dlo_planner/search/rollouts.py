"""Plays plans in the model, and counts the work that takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ved_core.rope import Rules
from ved_core.rope_rules import count_graspable
from ved_dlo_planner.compiled import compiled
from ved_dlo_planner.control import lead_and_follow
from ved_dlo_planner.model.chain import new_chain
from ved_dlo_planner.model.dragging import drag_freely
from ved_dlo_planner.moves import MIN_DRAG, make_allowed, resting, set_move
from ved_dlo_planner.search.scoring import UNSOLVED, is_there, risk, shortfall

# In solver passes: what the rules and the score add to an action, and NumPy to a plan and a batch.
_ACTION_WORK, _PLAN_WORK, _BATCH_WORK = 3, 3, 700


@dataclass(frozen=True)
class Plans:
    """
    Attributes:
        moves: (N, D, 2, 3). Both arms rest once the goal is reached.
        ropes: (N, D + 1, K, 2) before each action and after the last.
        scores: (N,).
    """

    moves: np.ndarray
    ropes: np.ndarray
    scores: np.ndarray

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.moves[rows], self.ropes[rows], self.scores[rows])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        names = cls.__dataclass_fields__
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    @property
    def depth(self) -> int:
        return int(self.moves.shape[1])

    @property
    def solved(self) -> bool:
        return bool((self.scores < UNSOLVED).any())

    def best(self, count: int = 1) -> Self:
        return self[np.argsort(self.scores, kind="stable")[:count]]


class Rollouts:
    """Work is counted in passes of the solver, so a budget of it gives the same plan anywhere.

    If `wary`, plans pay for pushing the rope.
    """

    def __init__(
        self, rules: Rules, rope: np.ndarray, cans: np.ndarray, budget: int, wary: bool
    ) -> None:
        self._wary = wary
        self.rules, self.rope, self.cans = rules, rope, cans
        self.budget, self.work = budget, 0
        self._chain = new_chain(len(rope))

    @property
    def spent(self) -> float:
        return self.work / self.budget

    def play(self, moves: np.ndarray) -> Plans:
        """Play (N, D, 2, 3) moves from the start."""
        return self.replay(moves, self._unplayed(*moves.shape[:2]), np.zeros(len(moves), np.int64))

    def follow(self, subgoals: np.ndarray, depth: int) -> Plans:
        """Let the leader and the follower head for each of (N, K, 2) subgoals."""
        moves, ropes = resting(len(subgoals), depth), self._unplayed(len(subgoals), depth)
        return self._run(moves, ropes, np.zeros(len(moves), np.int64), subgoals)

    def replay(self, moves: np.ndarray, ropes: np.ndarray, changed: np.ndarray) -> Plans:
        """Play each plan on from its first `changed` action. The arrays become the result's."""
        return self._run(moves, ropes, changed, np.empty((0, *self.rope.shape)))

    def _unplayed(self, count: int, depth: int) -> np.ndarray:
        return np.tile(self.rope, (count, depth + 1, 1, 1))

    def _run(
        self, moves: np.ndarray, ropes: np.ndarray, changed: np.ndarray, subgoals: np.ndarray
    ) -> Plans:
        moves, ropes = np.ascontiguousarray(moves), np.ascontiguousarray(ropes)
        scores, left = np.full(len(moves), np.inf), self.budget - self.work
        self.work += _BATCH_WORK + _play(
            self.rules,
            self._chain,
            self.cans,
            moves,
            ropes,
            changed,
            subgoals,
            scores,
            left,
            self._wary,
        )
        return Plans(moves, ropes, scores)


@compiled
def _play(
    rules: Rules,
    chain: np.ndarray,
    cans: np.ndarray,
    moves: np.ndarray,
    ropes: np.ndarray,
    changed: np.ndarray,
    subgoals: np.ndarray,
    scores: np.ndarray,
    budget: int,
    wary: bool,
) -> int:
    """Make moves allowed and free of jams as they go. Plans past the budget get no score."""
    work = 0
    for plan in range(len(moves)):
        if work >= budget:
            break
        score, there = 0.0, False
        for step in range(moves.shape[1]):
            rope, move, after = ropes[plan, step], moves[plan, step], ropes[plan, step + 1]
            if there:
                set_move(move, 0, -1.0, 0.0, 0.0)
                set_move(move, 1, -1.0, 0.0, 0.0)
                for i in range(len(rope)):
                    after[i, 0], after[i, 1] = rope[i, 0], rope[i, 1]
                continue
            if step >= changed[plan]:
                if len(subgoals):
                    lead_and_follow(rules, rope, cans, subgoals[plan], move, MIN_DRAG)
                make_allowed(rules, rope, cans, move)
                work += _ACTION_WORK + drag_freely(rules, chain, rope, cans, move, after)
            score += 1 + risk(rules, rope, move, after, cans, wary)
            there = is_there(rules, after, cans)
        last = ropes[plan, -1]
        score += shortfall(rules, last, cans)
        if not there:
            # A rope that no arm can grasp stays where it is.
            score += UNSOLVED if count_graspable(rules, last, cans) else 2 * UNSOLVED
        # A plan that starts by doing nothing would be followed for ever.
        scores[plan] = score if max(moves[plan, 0, 0, 0], moves[plan, 0, 1, 0]) >= 0 else np.inf
        work += _PLAN_WORK
    return work
