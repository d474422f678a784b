"""A rope among cans, and what two arms do to it. Points are (x, y) on the table."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Side = Literal["left", "right"]
SIDES: tuple[Side, Side] = ("left", "right")


@dataclass(frozen=True)
class RopeState:
    """
    Attributes:
        rope: (K, 2) keypoints, evenly spaced from either end to the other.
        cans: (B, 2) centres, in any order.
    """

    rope: np.ndarray
    cans: np.ndarray


@dataclass(frozen=True)
class Sighting:
    """`seen` is (K,), false for keypoints that were inferred: hidden, or out of the image."""

    state: RopeState
    seen: np.ndarray


@dataclass(frozen=True)
class Drag:
    """A straight move of one keypoint, from where it is to `place`."""

    keypoint: int
    pick: np.ndarray
    place: np.ndarray


# One drag, or two at once.
RopeAction = dict[Side, Drag]


@dataclass(frozen=True)
class Decision:
    """
    Attributes:
        action: Empty if no drag is allowed.
        subgoal: (K, 2) the shape that the action heads for, if the planner has one.
    """

    action: RopeAction
    subgoal: np.ndarray | None = None
