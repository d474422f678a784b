"""Improves whole plans by changing one of their actions at random, and keeping the best."""

import numpy as np

from ved_dlo_planner.search.beam import best_unlike
from ved_dlo_planner.search.proposals import propose
from ved_dlo_planner.search.rollouts import Plans, Rollouts

_PARENTS, _CHILDREN = 8, 64
# Shares of a drag: within which two plans count as one, and the least and most that a drag changes.
_ALIKE, _NUDGE = 0.1, (0.05, 0.7)
# How often an arm's drag is proposed anew, and how often its pick moves along the rope.
_REPLACE, _SHIFT = 0.2, 0.25


def refine(
    rollouts: Rollouts, plans: Plans, subgoals: np.ndarray, rng: np.random.Generator
) -> Plans:
    """Return the best of some plans and of one generation of their variants."""
    rules, rows = rollouts.rules, np.arange(_CHILDREN)
    # The better a plan, the more children it has.
    children = plans[(rng.random(_CHILDREN) ** 2 * len(plans)).astype(np.int64)]
    steps = rng.integers(plans.depth, size=_CHILDREN)
    moves = children.moves[rows, steps]
    least, most = np.log(_NUDGE)
    nudge = rules.max_drag * np.exp(rng.uniform(least, most, (_CHILDREN, 2, 1)))
    moves[..., 1:] += nudge * rng.standard_normal((_CHILDREN, 2, 2))
    held, (shift, replace) = moves[..., 0] >= 0, rng.random((2, _CHILDREN, 2))
    shifted = np.clip(moves[..., 0] + rng.integers(-2, 3, held.shape), 0, len(rollouts.rope) - 1)
    moves[..., 0] = np.where(held & (shift < _SHIFT), shifted, moves[..., 0])
    fresh = propose(rules, children.ropes[rows, steps], rollouts.cans, subgoals, rng)
    children.moves[rows, steps] = np.where((replace < _REPLACE)[..., None], fresh, moves)
    children = rollouts.replay(children.moves, children.ropes, steps)
    return best_unlike(Plans.join([plans, children]), _PARENTS, _ALIKE * rules.max_drag)
