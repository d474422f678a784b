"""A beam search, one action deeper at a time."""

import numpy as np

from ved_dlo_planner.compiled import compiled
from ved_dlo_planner.moves import resting
from ved_dlo_planner.search.proposals import propose
from ved_dlo_planner.search.rollouts import Plans, Rollouts

WIDTH = 12
# Plans whose ends and middles are all within this share of a drag count as one.
_ALIKE = 0.35


def start(rollouts: Rollouts) -> Plans:
    return Plans(resting(1, 0), rollouts.rope[None, None], np.zeros(1))


def deepen(
    rollouts: Rollouts, beam: Plans, subgoals: np.ndarray, count: int, rng: np.random.Generator
) -> Plans:
    """Return the best of `count` plans, each one of the beam's and one more action."""
    parents = beam[np.arange(count) % len(beam)]
    proposed = propose(rollouts.rules, parents.ropes[:, -1], rollouts.cans, subgoals, rng)
    moves = np.concatenate([parents.moves, proposed[:, None]], axis=1)
    ropes = np.concatenate([parents.ropes, parents.ropes[:, -1:]], axis=1)
    children = rollouts.replay(moves, ropes, np.full(count, beam.depth))
    return best_unlike(children, WIDTH, _ALIKE * rollouts.rules.max_drag)


def best_unlike(plans: Plans, count: int, distance: float) -> Plans:
    """Return the best plans, in order, less those that end within `distance` of a better one."""
    order = np.argsort(plans.scores, kind="stable")
    order = order[np.isfinite(plans.scores[order])]
    middle = plans.ropes.shape[2] // 2
    marks = np.ascontiguousarray(plans.ropes[:, -1, [0, middle, -1]][order]).reshape(-1, 6)
    return plans[order[_unlike(marks, count, distance)]]


@compiled
def _unlike(marks: np.ndarray, count: int, distance: float) -> np.ndarray:
    kept, found = np.empty(count, np.int64), 0
    for row in range(len(marks)):
        nearest = np.inf
        for other in kept[:found]:
            apart = 0.0
            for column in range(marks.shape[1]):
                apart = max(apart, abs(marks[row, column] - marks[other, column]))
            nearest = min(nearest, apart)
        if nearest > distance:
            kept[found] = row
            found += 1
            if found == count:
                break
    return kept[:found]
