"""The executor's hold on one arm: its recent states, and its part of an episode."""

from collections import deque

from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from rclpy.task import Future

from ved_core import topics
from ved_core.errors import VedError
from ved_core.frames import STAMP_TOLERANCE, ArmState
from ved_interfaces.action import RunEpisode
from ved_ros.conversions import state_of
from ved_ros.node import Node

_TIMEOUT = 10.0


class ArmClient:
    def __init__(self, node: Node, side: str) -> None:
        self._node, self._side, self._fault = node, side, ""
        self._states: deque[ArmState] = deque(maxlen=200)
        self._client = ActionClient(node, RunEpisode, topics.sided(side, "run_episode"))
        self._goal: ClientGoalHandle | None = None
        self._result: Future | None = None
        node.advertise(topics.ACTION_CHUNK.of(side))
        node.subscribe(topics.DRIVER_STATE.of(side), lambda m: self._states.append(state_of(m)))
        node.subscribe(topics.ARM_STATUS.of(side), lambda m: setattr(self, "_fault", m.fault))

    def begin(self, goal: RunEpisode.Goal) -> None:
        what = f"the {self._side} arm"
        self._node.wait_for(self._client.server_is_ready, _TIMEOUT, what)
        handle = self._node.result_of(self._client.send_goal_async(goal), _TIMEOUT, what)
        if not handle.accepted:
            raise VedError(f"The {self._side} arm refused to start. {self._fault or 'It is busy.'}")
        self._goal, self._result = handle, handle.get_result_async()

    @property
    def has_ended(self) -> bool:
        return self._result is not None and self._result.done()

    def cancel(self) -> None:
        if self._goal and not self.has_ended:
            self._goal.cancel_goal_async()

    def fault_at_end(self) -> str:
        """Wait for the arm to stop, and return the fault that stopped it, if any."""
        result, self._goal, self._result = self._result, None, None
        if result is None:
            return ""
        if not self._node.spin_until(result.done, _TIMEOUT):
            return f"The {self._side} arm did not confirm that it has stopped."
        return str(result.result().result.fault)

    def state_from(self, stamp: float) -> ArmState | None:
        """Return the first state at or after `stamp`, if one has come."""
        return next((s for s in self._states if s.stamp >= stamp - STAMP_TOLERANCE), None)
