"""A policy's answer to one frame."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

# Demonstrations are sampled, and chunks are spaced, at 10 Hz.
STEP = 0.1

# How the chunks that cover a moment are combined. The names are RISE's.
Ensemble = Literal["newest", "oldest", "mean", "act", "hato"]


@dataclass(frozen=True)
class ActionChunk:
    """Absolute gripper poses and widths, each with the time that it is meant for.

    Attributes:
        stamp: When the frame was taken.
        times: (N,) increasing. A chunk with none says that the frame was unusable.
        poses: (N, 4, 4).
        widths: (N,).
        symmetric: Each pose is as good as itself turned half a turn about its z axis.
    """

    stamp: float
    times: np.ndarray
    poses: np.ndarray
    widths: np.ndarray
    symmetric: bool = False

    @classmethod
    def after(
        cls, stamp: float, poses: np.ndarray, widths: np.ndarray, *, symmetric: bool = False
    ) -> Self:
        """Return a chunk whose waypoints follow `stamp` at the control rate."""
        return cls(stamp, stamp + STEP * np.arange(1, len(poses) + 1), poses, widths, symmetric)

    @classmethod
    def empty(cls, stamp: float) -> Self:
        return cls.after(stamp, np.empty((0, 4, 4)), np.empty(0))

    def __len__(self) -> int:
        return len(self.times)
