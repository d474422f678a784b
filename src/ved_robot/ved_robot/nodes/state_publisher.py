"""Publishes an arm as ROS tools expect it: description, joint states and tf."""

from xml.etree import ElementTree

import numpy as np

from ved_core import messages, topics
from ved_core.frames import ArmState, GripperState
from ved_robot.kinematics import JOINT_NAMES, Kinematics, finger_angle
from ved_ros.node import Node


class StatePublisher:
    def __init__(self, node: Node, kinematics: Kinematics) -> None:
        self._node, self._kinematics = node, kinematics
        self._moving = [joint for joint in kinematics.tree if joint.source is not None]
        node.advertise(
            topics.JOINT_STATES,
            topics.GRIPPER_POSE,
            topics.GRIPPER_WIDTH,
            topics.TF,
            topics.TF_STATIC,
            topics.ROBOT_DESCRIPTION,
        )
        urdf = ElementTree.tostring(kinematics.description, encoding="unicode")
        fixed = {(j.parent, j.child): j.origin for j in kinematics.tree if j.source is None}
        node.publish({topics.ROBOT_DESCRIPTION: messages.make("std_msgs/String", urdf)})
        node.publish({topics.TF_STATIC: messages.tf_message(0, fixed)})

    def publish(self, state: ArmState) -> None:
        stamp, positions = state.stamp, np.append(state.joints, finger_angle(state.width))
        gripper = GripperState(self._kinematics.gripper_pose(state.joints), state.width)
        joints = messages.joints_message(stamp, JOINT_NAMES, list(positions))
        self._node.publish(
            {topics.JOINT_STATES: joints, **messages.gripper_messages(stamp, gripper)}
        )
        if self._node.has_subscribers(topics.TF):
            edges = {(j.parent, j.child): j.parent_from_child(positions) for j in self._moving}
            self._node.publish({topics.TF: messages.tf_message(stamp, edges)})
