"""Motions that a person asks for: going home, and working the gripper."""

import numpy as np
from scipy.interpolate import make_interp_spline

from ved_core.errors import UnsafeMotion
from ved_core.frames import ArmCommand, ArmState
from ved_core.rig import Rig
from ved_robot.guard import Guard
from ved_robot.kinematics import Kinematics, posture_agreement
from ved_robot.pacing import least_seconds

# The share of the rig's speeds at which the arm goes home.
_PACE = 0.5
# The way is sampled this finely: in metres going up, and then in radians.
_RISE, _TURN = 0.002, 0.01
_ARRIVED = 0.002
# A contact's force is unsteady, so the arm first stands still for so many steps to find its peak.
_FEELING = 10
# Seconds that the arm may take to arrive after its last command, and the fingers to stop.
_PATIENCE, _STILL = 3.0, 0.4


class Homing:
    """Goes straight up to the height of home, and from there turns all joints evenly.

    The whole way is checked before the first step. Going up is allowed from inside the table's
    margin, and from a contact above the force limit, since that is how an arm gets out of them.
    """

    def __init__(self, rig: Rig, kinematics: Kinematics, guard: Guard, period: float) -> None:
        self._rig, self._kinematics, self._guard, self._period = rig, kinematics, guard, period
        self._home, self._steps = np.array(rig.arm.home), 0
        self._force, self.done = 0.0, False

    def step(self, state: ArmState, width: float) -> ArmCommand:
        with self._guard.latching():
            if not self._steps:
                self._way, self._rising = self._plan(state)
            self._steps += 1
            if self._steps <= _FEELING:
                self._force = max(self._force, self._rig.limits.force_from(state.force))
            late = (self._steps - len(self._way)) * self._period
            self.done = late >= 0 and np.abs(state.joints - self._home).max() <= _ARRIVED
            if late > _PATIENCE:
                raise UnsafeMotion("The arm did not arrive at home.")
        last, joints = self._way.take([self._steps - 1, self._steps], axis=0, mode="clip")
        force = self._force if self._steps <= self._rising else None
        self._guard.allow(state, last, joints, self._period, rising_with=force)
        return ArmCommand(joints, width)

    def _plan(self, state: ArmState) -> tuple[np.ndarray, int]:
        """Return the joints at each period, and how many of the steps go up."""
        if not np.isfinite(state.joints).all():
            raise UnsafeMotion("The arm reports a joint that is not finite.")
        up = self._way_up(state.joints)
        # The guard does not check the arm against itself, which a change of posture would need.
        if posture_agreement(up[-1], self._home) < -0.01:
            raise UnsafeMotion(
                "The elbow or wrist is bent the other way than at home. Move it in freedrive."
            )
        count = 2 + int(np.abs(self._home - up[-1]).max() / _TURN)
        across = self._timed(np.linspace(up[-1], self._home, count))
        try:
            for joints in across:
                self._guard.check_joints(joints, state.width)
        except UnsafeMotion as error:
            raise UnsafeMotion(f"There is no safe way home; use freedrive. {error}") from None
        rising = self._timed(up)[:-1] if len(up) > 1 else up[:0]
        return np.vstack([*[state.joints] * _FEELING, rising, across]), _FEELING + len(rising)

    def _way_up(self, joints: np.ndarray) -> np.ndarray:
        """Return the way to the height of home, or as far as the arm reaches."""
        way, pose = [joints], self._kinematics.gripper_pose(joints)
        top = self._kinematics.gripper_pose(self._home)[2, 3]
        while pose[2, 3] + _RISE <= top:
            pose[2, 3] += _RISE
            higher = self._kinematics.solve(pose, way[-1])
            if higher is None or np.abs(higher - way[-1]).max() > 5 * _TURN:
                break
            way.append(higher)
        return np.array(way)

    def _timed(self, way: np.ndarray) -> np.ndarray:
        """Return a way sampled once a period, both ends included."""
        seconds = least_seconds(way, self._kinematics, self._rig.limits) / _PACE
        reached = np.append(0, np.cumsum(seconds + 1e-9))
        times = np.linspace(0, reached[-1], 1 + int(np.ceil(reached[-1] / self._period)))
        return np.asarray(make_interp_spline(reached, way, k=1)(times))


class Gripping:
    """Moves the fingers toward a width until they stand still. The arm stays where it is."""

    def __init__(self, width: float, guard: Guard) -> None:
        self._width, self._guard = width, guard
        self._first: ArmState | None = None
        self._moved: ArmState | None = None
        self.done = False

    def step(self, state: ArmState, width: float) -> ArmCommand:
        with self._guard.latching():
            self._first = self._first or state
            if self._moved is None or abs(state.width - self._moved.width) > 0.001:
                self._moved = state
            self.done = state.stamp - self._moved.stamp >= _STILL
            return ArmCommand(self._first.joints, self._width)
