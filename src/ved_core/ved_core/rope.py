"""A rope among cans, and what two arms do to it. Points are (x, y) on the table."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

Side = Literal["left", "right"]
SIDES: tuple[Side, Side] = ("left", "right")
Point = tuple[float, float]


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


class Region(NamedTuple):
    """Inside a rectangle, `inner` to `outer` from an arm's base, and away from cans' centres."""

    low: Point
    high: Point
    inner: float
    outer: float
    can_distance: float


class Rules(NamedTuple):
    """
    Attributes:
        grasp: Where a gripper may be while it holds the rope.
        goal: Where an end counts as graspable.
        separation: The least distance between the grippers.
        span: How far the gripper's footprint reaches to each side, across the rope. All of that
            line keeps `grasp.can_distance`: at the pick by these rules, and as it turns by the
            model. Zero for a gripper that is a point.
        clamped: Fingers hold the rope, which straighten its joint and do not yield to a jam.
    """

    bases: tuple[Point, Point]
    grasp: Region
    goal: Region
    max_drag: float
    separation: float
    span: float
    clamped: bool
    rope_radius: float
    max_bend: float
    can_radius: float
