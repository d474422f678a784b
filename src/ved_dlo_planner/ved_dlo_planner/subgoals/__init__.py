"""Ways to choose a subgoal among the last states of the explored episodes."""

import numpy as np

RETRIEVED = 48


def least(values: np.ndarray) -> np.ndarray:
    """Return the indices of the RETRIEVED least values, least first."""
    chosen = np.argpartition(values, min(RETRIEVED, len(values)) - 1)[:RETRIEVED]
    return chosen[np.argsort(values[chosen], kind="stable")]
