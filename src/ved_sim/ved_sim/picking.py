"""Picking a thing up and putting it in a box: the moves, and the score."""

import numpy as np
from numpy.typing import ArrayLike

from ved_core.poses import pointing_down
from ved_robot.description import GRIPPER_OPENING
from ved_sim.script import Script, nearby
from ved_sim.world import World

# The gripper's yaw when it opens across the camera's view, so that no finger hides what it holds.
ACROSS_VIEW = np.pi / 2
# The fingers are told to close this much further than they can.
SQUEEZE = 0.025


def pick(
    script: Script, rng: np.random.Generator, grasp: np.ndarray, width: float, height: float
) -> None:
    """Come down from `height` onto a thing that is `width` wide, grasp it and lift it again."""
    above = _at_height(grasp, height)
    script.move(nearby(above, rng, 0.008), speed=0.17, angular_speed=1.1)
    script.move(grasp, speed=0.09)
    script.grip(width - SQUEEZE)
    script.move(nearby(above, rng, 0.008), speed=0.13)


def place(script: Script, rng: np.random.Generator, position: ArrayLike, height: float) -> None:
    """Carry at `height`, let go with the fingertips at `position`, and draw back."""
    release = pointing_down(position, ACROSS_VIEW)
    script.move(nearby(_at_height(release, height), rng, 0.008), speed=0.17)
    script.move(release, speed=0.09)
    script.grip(GRIPPER_OPENING)
    script.move(_at_height(release, height + 0.03), speed=0.1)


def is_picked(world: World, name: str) -> bool:
    """Return whether a body is in the gripper, and a centimetre higher than it began."""
    lift = world.pose_of(name)[2, 3] - world.bodies[name].pose[2, 3]
    return bool(lift > 0.01) and world.is_gripping(name)


def rests_in(world: World, name: str, centre: np.ndarray, side: float, below: float) -> bool:
    """Return whether a body is at rest with its centre in a square and lower than `below`."""
    position = world.pose_of(name)[:3, 3]
    inside = np.abs(position[:2] - centre).max() < side / 2 and position[2] < below
    return bool(inside) and world.is_at_rest(name)


def _at_height(pose: np.ndarray, height: float) -> np.ndarray:
    raised = pose.copy()
    raised[2, 3] = height
    return raised
