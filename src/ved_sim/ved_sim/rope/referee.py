"""Finds collisions on the models' own collision shapes, which neither planner nor guard uses."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from ved_core.frames import ArmState
from ved_core.rope_rig import RopeRig
from ved_robot.description import describe_robot
from ved_robot.kinematics import Kinematics, finger_angle
from ved_sim.physics import Connection, joint_numbers, load_body, load_description
from ved_sim.rope.world import can_body


class Referee:
    """Poses whole robots, with the 2F-85's linkage where the physics has a plain gripper."""

    def __init__(self, rig: RopeRig) -> None:
        self._rig, self._client = rig, Connection()
        self._cans: list[int] = []
        self._robots = {
            side: load_description(self._client, describe_robot(arm), arm.mount.matrix())
            for side, arm in rig.arms.items()
        }
        self._numbers = joint_numbers(self._client, self._robots["left"])
        by_link = {
            self._client.getJointInfo(self._robots["left"], number)[12].decode(): number
            for number in self._numbers.values()
        }
        moving = [joint for joint in Kinematics(rig.left).tree if joint.source is not None]
        self._joints = [by_link[joint.child] for joint in moving]
        self._sources = np.array([joint.source for joint in moving])
        self._multipliers = np.array([joint.multiplier for joint in moving])
        # Links nearer to each other in the chain touch by design, or cannot meet.
        near = [by_link[name] for name in ("base_link_inertia", "shoulder_link", "upper_arm_link")]
        far = [number for number in by_link.values() if number >= by_link["wrist_2_link"]]
        robot = self._robots["left"]
        self._own_pairs = list(
            product(near, [link for link in far if self._client.getCollisionShapeData(robot, link)])
        )

    def place_cans(self, centres: np.ndarray) -> None:
        for can in self._cans:
            self._client.removeBody(can)
        self._cans = [load_body(self._client, can_body(self._rig, centre)) for centre in centres]

    def collision(self, states: Mapping[str, ArmState]) -> str:
        """Return what touches what, or nothing."""
        touching = self._client.getClosestPoints
        for side, robot in self._robots.items():
            positions = np.append(states[side].joints, finger_angle(states[side].width))
            angles = self._multipliers * positions[self._sources]
            self._client.resetJointStatesMultiDof(robot, self._joints, angles[:, None].tolist())
            if any(touching(robot, can, 0) for can in self._cans):
                return f"The {side} arm touched a can."
            if any(touching(robot, robot, 0, *pair) for pair in self._own_pairs):
                return f"The {side} arm touched itself."
        return "The arms touched." if touching(*self._robots.values(), 0) else ""
