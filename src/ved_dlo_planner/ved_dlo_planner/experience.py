"""The successful episodes that exploration kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Experience:
    """
    Attributes:
        ropes: (S, K, 2) every state of every episode, in order.
        moves: (S, 2, 3) what was done in each. Both arms rest in an episode's last state.
        sizes: (D,) how many states each episode has.
        cans: (D, B, 2).
    """

    ropes: np.ndarray
    moves: np.ndarray
    sizes: np.ndarray
    cans: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        names = cls.__dataclass_fields__
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    @cached_property
    def episode(self) -> np.ndarray:
        """(S,) each state's episode."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def last(self) -> np.ndarray:
        """(D,) the index of each episode's last state."""
        return np.cumsum(self.sizes) - 1

    @cached_property
    def acted(self) -> np.ndarray:
        """The indices of the states that have a next one."""
        return np.delete(np.arange(len(self.ropes)), self.last)

    @cached_property
    def goals(self) -> np.ndarray:
        """(D, K, 2) each episode's last state."""
        return np.asarray(self.ropes[self.last], np.float64)
