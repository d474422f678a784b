"""A demonstrator's motion, written as a few moves and sampled at the control rate."""

from collections.abc import Callable

import numpy as np

from ved_core.chunks import STEP
from ved_core.motion import interpolate, separation
from ved_robot.description import GRIPPER_OPENING
from ved_sim.arm import GRIPPER_SPEED


class Script:
    """Gripper poses and commanded widths. The first is the start, with the gripper open."""

    def __init__(self, start: np.ndarray) -> None:
        self.poses, self.widths = [start], [GRIPPER_OPENING]

    def move(self, pose: np.ndarray, speed: float = 0.15, angular_speed: float = 0.9) -> None:
        """Go straight to `pose`, at no more than these mean speeds."""
        start = self.poses[-1]
        distance, angle = separation(start, pose)
        duration = max(distance / speed, angle / angular_speed)
        self.follow(lambda fraction: interpolate(start, pose, fraction), duration)

    def follow(self, path: Callable[[float], np.ndarray], duration: float) -> None:
        """Go along `path` from 0 to 1, a little slower at each end."""
        for time in _fractions(duration):
            self.poses.append(path(time - 0.4 * np.sin(2 * np.pi * time) / (2 * np.pi)))
            self.widths.append(self.widths[-1])

    def grip(self, width: float) -> None:
        """Move the fingers, with the arm still."""
        start = self.widths[-1]
        for fraction in _fractions(abs(width - start) / GRIPPER_SPEED):
            self.poses.append(self.poses[-1])
            self.widths.append(start + fraction * (width - start))

    def wait(self, duration: float) -> None:
        pose = self.poses[-1]
        self.follow(lambda _: pose, duration)

    @property
    def duration(self) -> float:
        return (len(self.poses) - 1) * STEP


def _fractions(duration: float) -> np.ndarray:
    return np.linspace(0, 1, int(np.ceil(duration / STEP)) + 1)[1:]
