"""The one interface behind which every way of choosing an action sits."""

from typing import NamedTuple, Protocol

import numpy as np


class Choice(NamedTuple):
    """`moves` keep the rules. `subgoal` is the (K, 2) shape that they head for, if there is one."""

    moves: np.ndarray
    subgoal: np.ndarray | None = None


class Method(Protocol):
    def choose(self, rope: np.ndarray, cans: np.ndarray, rng: np.random.Generator) -> Choice: ...

    def reset(self) -> None:
        """Forget the last episode. Most have nothing to forget."""
        return


class Subgoals(Protocol):
    def propose(self, rope: np.ndarray, cans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return (N, K, 2) last states of explored episodes, best first."""

    def reset(self) -> None:
        """Forget the last episode. Most have nothing to forget."""
        return
