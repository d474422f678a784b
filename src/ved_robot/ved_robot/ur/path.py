"""Spreads the guard's commands over the controller's much shorter cycles."""

from collections import deque

import numpy as np

from ved_core.errors import UnsafeMotion

# A command may be this many of the guard's longest steps away, since messages can be lost.
_MAX_STEPS = 3


class Path:
    """Passes through every command, and never faster than the guard meant, however they arrive.

    ur_rtde checks no target and ignores its own speed argument, so this is the last check.
    """

    def __init__(self, start: np.ndarray, period: float, joint_speed: float) -> None:
        self.target = start
        self._period, self._joint_speed = period, joint_speed
        # Each waypoint with the seconds that the way to it will still take.
        self._ahead: deque[tuple[np.ndarray, float]] = deque()

    @property
    def backlog(self) -> float:
        return sum(seconds for _, seconds in self._ahead)

    def add(self, joints: np.ndarray) -> None:
        if joints.shape != (6,) or not np.isfinite(joints).all():
            raise UnsafeMotion("The driver was sent a command that is not six finite angles.")
        step = float(np.abs(joints - (self._ahead[-1][0] if self._ahead else self.target)).max())
        if not step <= _MAX_STEPS * self._joint_speed * self._period:
            raise UnsafeMotion(f"The driver was sent a command that jumps by {step:.2f} rad.")
        self._ahead.append((joints, max(self._period, step / self._joint_speed)))

    def stop(self) -> None:
        self._ahead.clear()

    def advance(self, seconds: float) -> np.ndarray:
        """Return the target after this much more time."""
        while self._ahead and seconds >= self._ahead[0][1]:
            self.target, taken = self._ahead.popleft()
            seconds -= taken
        if self._ahead:
            goal, left = self._ahead[0]
            self.target = self.target + (goal - self.target) * seconds / left
            self._ahead[0] = goal, left - seconds
        return self.target
