"""Where a robot's links are, and which joints put its gripper at a pose."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np
import ur_analytic_ik
from numba import njit

from ved_core.messages import ARM_JOINTS
from ved_core.motion import rotation_about
from ved_core.poses import HALF_TURN, invert, turned_about_z
from ved_core.rig import Arm
from ved_core.topics import BASE_FRAME
from ved_robot.description import attribute_of, describe_robot, numbers_of, origin_of

FINGER_JOINT = "finger_joint"
JOINT_NAMES = (*ARM_JOINTS, FINGER_JOINT)
JOINT_LIMITS = np.array([2, 2, 1, 2, 2, 2]) * np.pi

# The solver loses solutions whose last joint is at exactly 0 or half a turn, as in many a home
# pose. So it is asked for the flange turned by an angle that nobody types.
_SPIN_ANGLE = 0.31415926 / 2**0.5
_SPIN = turned_about_z((0, 0, 0), _SPIN_ANGLE)

# The 2F-85's linkage: the gap between its pads at each angle of its driven joint.
_FINGER_ANGLES = np.linspace(0.81, 0, 28)
_FINGER_GAPS = 2 * (0.00540 + 0.0376 * np.cos(_FINGER_ANGLES) - 0.043 * np.sin(_FINGER_ANGLES))


def finger_angle(width: float) -> float:
    return float(np.interp(width, _FINGER_GAPS, _FINGER_ANGLES))


@dataclass(frozen=True)
class Joint:
    """A joint turns by `multiplier` times entry `source` of JOINT_NAMES, or is fixed."""

    parent: str
    child: str
    origin: np.ndarray
    axis: np.ndarray
    source: int | None
    multiplier: float

    def parent_from_child(self, positions: np.ndarray) -> np.ndarray:
        if self.source is None:
            return self.origin
        pose = self.origin.copy()
        pose[:3, :3] @= rotation_about(self.axis, self.multiplier * positions[self.source])
        return pose


def posture_agreement(joints: np.ndarray, others: np.ndarray) -> float:
    """Return a number that is negative if the elbow or the wrist is bent the other way."""
    return float((np.sin(joints[[2, 4]]) * np.sin(others[[2, 4]])).min())


class Kinematics:
    """Poses are in the rig's base frame, wherever in it the arm is mounted."""

    def __init__(self, arm: Arm) -> None:
        self.description = describe_robot(arm)
        self.tree = _parents_first(self.description, BASE_FRAME)
        self.links = [BASE_FRAME, *(joint.child for joint in self.tree)]
        self._parents = np.array([self.links.index(joint.parent) for joint in self.tree])
        self._origins = np.array([joint.origin for joint in self.tree])
        self._axes = np.array([joint.axis for joint in self.tree])
        self._sources = np.array([joint.source or 0 for joint in self.tree])
        self._multipliers = np.array([j.multiplier * (j.source is not None) for j in self.tree])
        self._solver = getattr(ur_analytic_ik, arm.model)
        self.mount = arm.mount.matrix()
        # The solver works in the controller's frame, which is the mount turned half a turn.
        self.base_from_controller = self.mount @ HALF_TURN
        self._controller_from_base = invert(self.base_from_controller)
        self._flange_from_gripper = arm.flange_from_gripper.matrix()
        self._gripper_from_flange = invert(self._flange_from_gripper)

    def link_poses(self, joints: np.ndarray, width: float) -> np.ndarray:
        """Return (L, 4, 4) `base_from_link`, in the order of `links`."""
        positions = np.append(joints, finger_angle(width))
        angles = self._multipliers * positions[self._sources]
        return _chain(self.mount, self._parents, self._origins, self._axes, angles)

    def gripper_pose(self, joints: np.ndarray) -> np.ndarray:
        flange: np.ndarray = self.base_from_controller @ self._solver.forward_kinematics(*joints)
        return flange @ self._flange_from_gripper

    def solve(self, base_from_gripper: np.ndarray, near: np.ndarray) -> np.ndarray | None:
        """Return the joints closest to `near` that reach a pose, or None if none do.

        Each angle is within half a turn of `near`, so it may lie beyond JOINT_LIMITS.
        """
        flange = self._controller_from_base @ base_from_gripper @ self._gripper_from_flange
        solutions = np.reshape(self._solver.inverse_kinematics(flange @ _SPIN), (-1, 6))
        solutions[:, 5] -= _SPIN_ANGLE
        moves = (solutions[np.isfinite(solutions).all(axis=1)] - near + np.pi) % (2 * np.pi) - np.pi
        return near + moves[np.argmin((moves**2).sum(axis=1))] if len(moves) else None


@njit(cache=True)
def _chain(
    mount: np.ndarray,
    parents: np.ndarray,
    origins: np.ndarray,
    axes: np.ndarray,
    angles: np.ndarray,
) -> np.ndarray:
    poses = np.zeros((len(parents) + 1, 4, 4))
    poses[0] = mount
    for joint in range(len(parents)):
        pose = poses[joint + 1]
        for i, j, k in np.ndindex(4, 4, 4):
            pose[i, j] += poses[parents[joint], i, k] * origins[joint, k, j]
        if angles[joint] != 0:
            turn = rotation_about(axes[joint], angles[joint])
            for i in range(3):
                x, y, z = pose[i, 0], pose[i, 1], pose[i, 2]
                for j in range(3):
                    pose[i, j] = x * turn[0, j] + y * turn[1, j] + z * turn[2, j]
    return poses


def _parents_first(robot: Element, link: str) -> list[Joint]:
    tree = []
    for element in robot.findall("joint"):
        if attribute_of(element, "parent", "link") == link:
            driver = attribute_of(element, "mimic", "joint", element.attrib["name"])
            joint = Joint(
                parent=link,
                child=attribute_of(element, "child", "link"),
                origin=origin_of(element),
                axis=numbers_of(element, "axis", "xyz"),
                source=None if element.get("type") == "fixed" else JOINT_NAMES.index(driver),
                multiplier=float(attribute_of(element, "mimic", "multiplier", "1")),
            )
            tree += [joint, *_parents_first(robot, joint.child)]
    return tree
