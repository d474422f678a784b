"""The search: find a plan that reaches the goal, then a shorter one, then a safer one."""

import numpy as np

from ved_core.rope import Rules
from ved_core.rope_scenes import distances_to_links
from ved_dlo_planner.control import aligned
from ved_dlo_planner.method import Choice, Method
from ved_dlo_planner.moves import resting
from ved_dlo_planner.planner_file import PlannerFile
from ved_dlo_planner.search import beam
from ved_dlo_planner.search.refinement import refine
from ved_dlo_planner.search.rollouts import Plans, Rollouts
from ved_dlo_planner.subgoals.contrastive import ContrastiveSubgoals

# Solver passes for each decision. More keypoints or cans than these make a pass dearer.
_BUDGET, _KEYPOINTS, _CANS = 137_500, 16, 4
_SUBGOALS, _FOLLOWED_ACTIONS = 16, 6
_MAX_DEPTH, _BRANCHES = 10, 300
# The shares of the budget by which the beam, and then the hunt for a shorter plan, must be done.
_BEAM_UNTIL, _SHORTEN_UNTIL = 0.6, 0.88
# While the goal is not in sight, an action costs only this, since getting nearer matters more.
_UNSOLVED_ACTION = 0.03


class Search(Method):
    def __init__(self, rules: Rules, file: PlannerFile) -> None:
        self._rules, self._retrieval = rules, ContrastiveSubgoals(file)
        self.reset()

    def reset(self) -> None:
        self._rest_of_plan = resting(0)
        # Whether an action has failed to bring the goal nearer.
        self._stalled = False

    def choose(self, rope: np.ndarray, cans: np.ndarray, rng: np.random.Generator) -> Choice:
        size = max(len(rope), _KEYPOINTS) + max(len(cans) - _CANS, 0)
        rollouts = Rollouts(self._rules, rope, cans, _BUDGET * _KEYPOINTS // size, self._stalled)
        subgoals = self._subgoals(rope, cans, rng)
        followed = rollouts.follow(subgoals, _FOLLOWED_ACTIONS)
        subgoals = subgoals[np.argsort(followed.scores, kind="stable")[: _SUBGOALS // 2]]
        found = [followed.best()]
        if len(self._rest_of_plan):
            found.append(rollouts.play(self._rest_of_plan[None]))
        best, levels = _widen(rollouts, _best_of(found), subgoals, rng)
        best = _shorten(rollouts, best, levels, subgoals, rng)
        best = _polish(rollouts, best, levels, subgoals, rng)
        if not np.isfinite(best.scores[0]):
            return Choice(resting())
        self._stalled |= 0 < len(self._rest_of_plan) < best.depth
        self._rest_of_plan = best.moves[0, 1:]
        return Choice(best.moves[0, 0], best.ropes[0, -1])

    def _subgoals(self, rope: np.ndarray, cans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the best retrieved subgoals, putting last any that run through a can."""
        subgoals = aligned(self._retrieval.propose(rope, cans, rng), rope)
        conflicts = (distances_to_links(subgoals, cans) < self._rules.can_radius).any(axis=(1, 2))
        return subgoals[np.argsort(conflicts, kind="stable")[:_SUBGOALS]]


def _best_of(candidates: list[Plans]) -> Plans:
    """Return the best plan, without the rests that follow its last drag."""
    best = min((plans.best() for plans in candidates if len(plans)), key=_rank)
    depth = int(np.flatnonzero(best.moves[0, :, :, 0].max(axis=1) >= 0).max(initial=0)) + 1
    if not best.solved:
        return best
    return Plans(best.moves[:, :depth], best.ropes[:, : depth + 1], best.scores)


def _rank(plan: Plans) -> float:
    return float(plan.scores[0] - (0 if plan.solved else (1 - _UNSOLVED_ACTION) * plan.depth))


def _widen(
    rollouts: Rollouts, best: Plans, subgoals: np.ndarray, rng: np.random.Generator
) -> tuple[Plans, list[Plans]]:
    """Return the best plan after a beam search, and the beam at each depth from 1."""
    levels: list[Plans] = []
    level = beam.start(rollouts)
    while (
        level.depth < (best.depth if best.solved else _MAX_DEPTH) and rollouts.spent < _BEAM_UNTIL
    ):
        level = beam.deepen(rollouts, level, subgoals, _BRANCHES, rng)
        if not len(level):
            break
        levels.append(level)
        best = _best_of([best, level])
    return best, levels


def _shorten(
    rollouts: Rollouts,
    best: Plans,
    levels: list[Plans],
    subgoals: np.ndarray,
    rng: np.random.Generator,
) -> Plans:
    """Refine the near misses that are one action shorter than the best plan, until one succeeds."""
    while best.solved and best.depth > 1 and rollouts.spent < _SHORTEN_UNTIL:
        depth = best.depth - 1
        cuts = np.stack([np.delete(best.moves[0], step, axis=0) for step in range(best.depth)])
        plans = Plans.join([rollouts.play(cuts), *levels[depth - 1 : depth]]).best(beam.WIDTH)
        while len(plans) and plans.scores[0] >= best.scores[0] and rollouts.spent < _SHORTEN_UNTIL:
            plans = refine(rollouts, plans, subgoals, rng)
        best = _best_of([best, plans])
    return best


def _polish(
    rollouts: Rollouts,
    best: Plans,
    levels: list[Plans],
    subgoals: np.ndarray,
    rng: np.random.Generator,
) -> Plans:
    """Spend what is left on the best plan and its rivals, unless it is already faultless."""
    plans = Plans.join([best, *levels[best.depth - 1 : best.depth]]).best(beam.WIDTH)
    while len(plans) and plans.scores[0] > best.depth and rollouts.spent < 1:
        plans = refine(rollouts, plans, subgoals, rng)
    return _best_of([best, plans])
