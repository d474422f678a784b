"""Publishes an arm as ROS tools expect it: description, joint states and tf."""

import numpy as np

from ved_core import messages, topics
from ved_core.frames import ArmState, GripperState
from ved_robot.kinematics import JOINT_NAMES, Kinematics, finger_angle
from ved_robot.nodes.model_publisher import ModelPublisher
from ved_ros.node import Node


class StatePublisher:
    """It lives in the arm's driver, so that a frame waits for no other node."""

    def __init__(self, node: Node, kinematics: Kinematics, side: str) -> None:
        self._node, self._kinematics, self._side = node, kinematics, side
        own = (topics.JOINT_STATES, topics.GRIPPER_POSE, topics.GRIPPER_WIDTH)
        node.advertise(*(topic.of(side) for topic in own))
        self._model = ModelPublisher(node, kinematics, side)
        self._stamp = -np.inf

    def publish(self, state: ArmState) -> None:
        # A state that is not finite is a fault, which the guard latches.
        if not np.isfinite([*state.joints, state.width]).all():
            return
        # A state may be older than one that was carried on. A longer way back is a clock's reset.
        if 0 < self._stamp - state.stamp < 1:
            return
        self._stamp = state.stamp
        stamp, positions = state.stamp, np.append(state.joints, finger_angle(state.width))
        gripper = GripperState(self._kinematics.gripper_pose(state.joints), state.width)
        names = [topics.sided(self._side, name) for name in JOINT_NAMES]
        joints = messages.joints_message(stamp, names, list(positions))
        own = {topics.JOINT_STATES: joints, **messages.gripper_messages(stamp, gripper)}
        self._node.publish({topic.of(self._side): message for topic, message in own.items()})
        self._model.publish(stamp, positions)
