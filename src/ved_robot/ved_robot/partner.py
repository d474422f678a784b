"""What one of two arms knows of the other, so that its guard can keep them apart."""

import numpy as np

from ved_core.errors import UnsafeMotion
from ved_core.frames import ArmState
from ved_core.rig import Arm, Rig
from ved_robot.clearance import gap_between, robot_hull
from ved_robot.kinematics import Kinematics

# With no state of the other arm for this long, nobody knows where it is.
MAX_SILENCE = 0.5


class Partner:
    """Whoever hears the other arm's driver sets `state`."""

    def __init__(self, rig: Rig, other: Arm) -> None:
        self.state: ArmState | None = None
        self._limits, self._kinematics = rig.limits, Kinematics(other)
        self._ours, self._theirs = robot_hull(rig.arm), robot_hull(other)
        # No step should wait for compiled code to load.
        gap_between(
            self._theirs.placed(self._kinematics.link_poses(np.zeros(6), 0)), np.ones((1, 4))
        )

    def check(self, before: np.ndarray, after: np.ndarray, stamp: float, period: float) -> None:
        """Raise if a step between two sets of our link poses comes too near the other arm.

        The other arm may have moved at full speed since its last state. A step away from it is
        always allowed, or two arms that had stopped close together could never part.
        """
        other = self.state
        if other is None or not abs(stamp - other.stamp) <= MAX_SILENCE:
            raise UnsafeMotion(f"The other arm has not reported for {MAX_SILENCE} s.")
        if not np.isfinite([*other.joints, other.width]).all():
            raise UnsafeMotion("The other arm reports a joint or width that is not finite.")
        theirs = self._theirs.placed(self._kinematics.link_poses(other.joints, other.width))
        needed = self._limits.arm_gap + self._limits.speed * (max(stamp - other.stamp, 0) + period)
        gap = gap_between(self._ours.placed(after), theirs)
        if not (gap >= needed or gap >= gap_between(self._ours.placed(before), theirs) - 1e-6):
            raise UnsafeMotion(
                f"The arms would be {gap * 1000:.0f} mm apart; they must keep {needed * 1000:.0f}."
            )
