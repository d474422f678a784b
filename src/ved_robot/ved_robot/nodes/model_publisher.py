"""Publishes an arm's description and tf, as robot_state_publisher would."""

from xml.etree import ElementTree

import numpy as np

from ved_core import messages, topics
from ved_robot.description import with_side
from ved_robot.kinematics import Joint, Kinematics
from ved_ros.node import Node


class ModelPublisher:
    def __init__(self, node: Node, kinematics: Kinematics, side: str) -> None:
        self._node, self._side = node, side
        self._moving = [joint for joint in kinematics.tree if joint.source is not None]
        self._fixed = {self._edge(j): j.origin for j in kinematics.tree if j.source is None}
        if not side:
            # A lone arm's root is the base frame itself, so its first joints carry its mount.
            for joint in kinematics.tree:
                if joint.parent == topics.BASE_FRAME:
                    self._fixed[self._edge(joint)] = kinematics.mount @ joint.origin
        description = topics.ROBOT_DESCRIPTION.of(side)
        node.advertise(description, topics.TF, topics.TF_STATIC)
        urdf = ElementTree.tostring(with_side(kinematics.description, side), encoding="unicode")
        node.publish({description: messages.make("std_msgs/String", urdf)})
        self.publish_fixed()

    def publish_fixed(self) -> None:
        self._node.publish({topics.TF_STATIC: messages.tf_message(0, self._fixed)})

    def publish(self, stamp: float, positions: np.ndarray) -> None:
        """`positions` has the six joints and the fingers' angle."""
        if self._node.has_subscribers(topics.TF):
            edges = {self._edge(j): j.parent_from_child(positions) for j in self._moving}
            self._node.publish({topics.TF: messages.tf_message(stamp, edges)})

    def _edge(self, joint: Joint) -> tuple[str, str]:
        return topics.sided(self._side, joint.parent), topics.sided(self._side, joint.child)
