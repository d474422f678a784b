"""What an arm's node watches besides its own states and chunks: drivers, camera, the other arm."""

from collections.abc import Callable
from functools import partial

from ved_core import messages, topics
from ved_core.frames import ArmState
from ved_core.messages import Message
from ved_robot.partner import MAX_SILENCE, Partner
from ved_ros.conversions import state_of
from ved_ros.node import Node


class Surroundings:
    """Calls `on_change` whenever `fault_since` or `knows_partner` may have a new answer."""

    def __init__(self, node: Node, on_change: Callable[[], None]) -> None:
        self._node, self._on_change, arms = node, on_change, node.any_rig.arms
        # By side.
        self.driver_faults = dict.fromkeys(arms, "")
        self.newest_frame = 0.0
        self.partner: Partner | None = None
        self._other = next((side for side in arms if side != node.side), "")
        self._other_fault = (0.0, "")
        for side in arms:
            node.subscribe(topics.DRIVER_FAULT.of(side), partial(self._on_driver_fault, side))
        node.subscribe(topics.CAMERA_INFO, self._on_frame, reliable=False)
        if self._other:
            self.partner = Partner(node.rig_setting(), arms[self._other])
            node.subscribe(topics.ARM_STATUS.of(self._other), self._on_other_status)
            node.subscribe(topics.DRIVER_STATE.of(self._other), self._on_other_state)

    def fault_since(self, start: float) -> str:
        """Return why a motion that began at `start` must stop for the other arm, if it must."""
        # An older status may be from before the reset that both arms were given.
        stamp, fault = self._other_fault
        fault = self._other and (self.driver_faults[self._other] or (fault * (stamp > start)))
        return fault and f"The {self._other} arm stopped. {fault}"

    def knows_partner(self, state: ArmState) -> bool:
        if self.partner is None:
            return True
        other = self.partner.state
        return other is not None and abs(state.stamp - other.stamp) <= MAX_SILENCE

    def second_publisher(self) -> str:
        """Return a fault if another graph's nodes are heard too."""
        for topic in (topics.ACTION_CHUNK, topics.DRIVER_STATE):
            if self._node.count_publishers(name := topic.of(self._node.side).name) > 1:
                return f"Two nodes publish {name}. Give each graph its own ROS_DOMAIN_ID."
        return ""

    def _on_driver_fault(self, side: str, message: Message) -> None:
        self.driver_faults[side] = message.data
        self._on_change()

    def _on_frame(self, info: Message) -> None:
        self.newest_frame = messages.stamp_of(info)

    def _on_other_status(self, status: Message) -> None:
        self._other_fault = messages.stamp_of(status), status.fault
        if status.fault:
            self._on_change()

    def _on_other_state(self, message: Message) -> None:
        if self.partner:
            self.partner.state = state_of(message)
        self._on_change()
