"""The guard between every command and every arm. Each limit is written so that NaN fails it."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ved_core.errors import UnsafeMotion
from ved_core.frames import ArmCommand, ArmState
from ved_core.messages import ARM_JOINTS
from ved_core.motion import interpolate, separation
from ved_core.poses import is_rigid
from ved_core.rig import Rig
from ved_robot.description import GRIPPER_OPENING, lowest_point
from ved_robot.kinematics import JOINT_LIMITS, Kinematics
from ved_robot.partner import Partner

# The arm's joints as balls: what to call each, the link at its centre, and its radius.
_BALLS = (
    ("elbow", "forearm_link", 0.07),
    ("wrist", "wrist_1_link", 0.06),
    ("wrist", "wrist_2_link", 0.06),
    ("wrist", "wrist_3_link", 0.06),
)
# A step that is still too fast after this many halvings is a jump to another configuration.
_HALVINGS = 12


class Guard:
    """Turns targets into commands that are within the rig's limits.

    It slows what is merely too fast. Anything else raises UnsafeMotion, and so does every later
    step until `reset`.
    """

    def __init__(self, rig: Rig, kinematics: Kinematics, partner: Partner | None = None) -> None:
        self._rig, self._kinematics, self._partner = rig, kinematics, partner
        self._balls = [(name, kinematics.links.index(link), size) for name, link, size in _BALLS]
        self.fault = ""

    def step(
        self, state: ArmState, last: ArmCommand, pose: np.ndarray, width: float, period: float
    ) -> ArmCommand:
        """Return a command that moves on from `last` toward a target, for `period` seconds."""
        with self.latching():
            self._check_state(state, self._rig.limits.force)
            self._check_target(pose, width, last.joints)
            width = float(np.clip(width, 0, GRIPPER_OPENING))
            self.check_pose(pose, width)
            joints = self._slowed(last.joints, pose, period)
            self.check_joints(joints, max(width, state.width))
            self._check_partner(state, last.joints, joints, period)
            return ArmCommand(joints, width)

    def allow(
        self,
        state: ArmState,
        last: np.ndarray,
        joints: np.ndarray,
        period: float,
        rising_with: float | None = None,
    ) -> None:
        """Raise unless a step between two sets of joints may be taken as it is.

        Args:
            rising_with: The force limit for a step that goes straight up, which may start from
                where the gripper is not allowed.
        """
        limits, (start, end) = self._rig.limits, map(self._kinematics.gripper_pose, (last, joints))
        with self.latching():
            self._check_state(state, limits.force if rising_with is None else rising_with)
            steps = (*separation(start, end), np.abs(joints - last).max())
            speeds = (limits.speed, limits.angular_speed, limits.joint_speed)
            if not np.all(np.divide(steps, period) <= speeds):
                raise UnsafeMotion("A step is faster than the rig's limits.")
            if rising_with is None:
                self.check_joints(joints, state.width)
            elif not (end[2, 3] - start[2, 3] >= 0.99 * steps[0] and steps[1] < 1e-3):
                raise UnsafeMotion("A step that should go straight up does not.")
            self._check_partner(state, last, joints, period)

    @contextmanager
    def latching(self) -> Iterator[None]:
        """Raise if there is a fault, and latch any that the block raises."""
        if self.fault:
            raise UnsafeMotion(self.fault)
        try:
            yield
        except UnsafeMotion as error:
            self.latch(str(error))
            raise

    def latch(self, reason: str) -> None:
        """Refuse all motion until `reset`. The first reason is the one that is kept."""
        self.fault = self.fault or reason

    def reset(self) -> None:
        self.fault = ""

    def check_pose(self, pose: np.ndarray, width: float) -> None:
        """Raise if the gripper would be outside the workspace, or in the table."""
        height = lowest_point(pose, width) - self._rig.table_height
        if not height >= 0:
            raise UnsafeMotion(
                f"The gripper would be {-height * 1000:.1f} mm into the table. "
                "Check the camera calibration and table_height."
            )
        if not self._rig.workspace.contains(pose[:3, 3]):
            raise UnsafeMotion(
                f"The gripper would be at {_rounded(pose)} m, outside the workspace "
                f"{self._rig.workspace}."
            )

    def check_joints(self, joints: np.ndarray, width: float) -> None:
        """Raise if the robot may not be in this configuration."""
        for name, angle, limit in zip(ARM_JOINTS, joints, JOINT_LIMITS, strict=True):
            if not abs(angle) <= limit:
                raise UnsafeMotion(f"{name} would be at {angle:.2f} rad; its limit is {limit:.2f}.")
        self.check_pose(self._kinematics.gripper_pose(joints), width)
        heights = self._kinematics.link_poses(joints, width)[:, 2, 3] - self._rig.table_height
        for name, link, radius in self._balls:
            if not heights[link] >= radius:
                raise UnsafeMotion(f"The {name} would be in the table.")

    def _check_partner(
        self, state: ArmState, last: np.ndarray, joints: np.ndarray, period: float
    ) -> None:
        if self._partner:
            before = self._kinematics.link_poses(last, state.width)
            after = self._kinematics.link_poses(joints, state.width)
            self._partner.check(before, after, state.stamp, period)

    def _check_state(self, state: ArmState, force: float) -> None:
        if not np.isfinite([*state.joints, state.width]).all():
            raise UnsafeMotion("The arm reports a joint or width that is not finite.")
        if not state.force <= force:
            raise UnsafeMotion(
                f"The contact force is {state.force:.0f} N; "
                f"the limit is {self._rig.limits.force:.0f} N."
            )

    def _check_target(self, pose: np.ndarray, width: float, near: np.ndarray) -> None:
        if not (is_rigid(pose) and np.isfinite(width)):
            raise UnsafeMotion("A target's pose or width is not finite, or not a rigid transform.")
        if self._kinematics.solve(pose, near) is None:
            raise UnsafeMotion(f"The target at {_rounded(pose)} m is out of reach.")

    def _slowed(self, joints: np.ndarray, target: np.ndarray, period: float) -> np.ndarray:
        """Return the joints for as much of the straight way to `target` as the speeds allow."""
        limits, start = self._rig.limits, self._kinematics.gripper_pose(joints)
        distance, angle = separation(start, target)
        duration = max(distance / limits.speed, angle / limits.angular_speed, period)
        fraction = period / duration
        for _ in range(_HALVINGS):
            solution = self._kinematics.solve(interpolate(start, target, fraction), joints)
            if solution is None:
                break
            if np.abs(solution - joints).max() <= limits.joint_speed * period:
                return solution
            fraction /= 2
        raise UnsafeMotion(f"The way to {_rounded(target)} m is out of reach from this posture.")


def _rounded(pose: np.ndarray) -> tuple[float, ...]:
    return tuple(pose[:3, 3].round(3).tolist())
