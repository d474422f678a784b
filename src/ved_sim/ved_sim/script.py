"""A demonstrator's motion, written as a few moves and sampled at the control rate."""

from collections.abc import Callable

import numpy as np

from ved_core.chunks import STEP
from ved_core.motion import interpolate, separation
from ved_robot.description import GRIPPER_OPENING, GRIPPER_SPEED


class Script:
    """Gripper poses and commanded widths. The first is the start, with the gripper open.

    Attributes:
        squeezes: Whether closed fingers hold something. Those that push only keep their shape.
    """

    def __init__(self, start: np.ndarray) -> None:
        self.poses, self.widths = [start], [GRIPPER_OPENING]
        self.squeezes = True

    def move(self, pose: np.ndarray, speed: float = 0.15, angular_speed: float = 0.9) -> None:
        """Go straight to `pose`, at no more than these mean speeds."""
        start = self.poses[-1]
        distance, angle = separation(start, pose)
        duration = max(distance / speed, angle / angular_speed)
        self.follow(lambda fraction: interpolate(start, pose, fraction), duration)

    def curve(self, via: np.ndarray, pose: np.ndarray, duration: float) -> None:
        """Set off toward `via`, and round that corner to arrive at `pose`."""
        start = self.poses[-1]
        self.follow(
            lambda t: interpolate(interpolate(start, via, t), interpolate(via, pose, t), t),
            duration,
        )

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


def nearby(pose: np.ndarray, rng: np.random.Generator, distance: float) -> np.ndarray:
    """Return a waypoint up to `distance` off on each axis, so that the next move corrects it."""
    moved = pose.copy()
    moved[:3, 3] += rng.uniform(-distance, distance, 3)
    return moved


def _fractions(duration: float) -> np.ndarray:
    return np.linspace(0, 1, int(np.ceil(duration / STEP)) + 1)[1:]
