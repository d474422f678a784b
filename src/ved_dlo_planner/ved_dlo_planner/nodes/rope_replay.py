"""Takes the executor's place in a replay: asks the planner wherever the recorded run did."""

import json
from functools import partial

from rclpy.task import Future

from ved_core import messages, topics
from ved_core.frames import STAMP_TOLERANCE
from ved_core.messages import Message
from ved_core.rope import Decision
from ved_dlo_planner.nodes.markers import show
from ved_interfaces.msg import RopeState
from ved_interfaces.srv import PlanSubgoal
from ved_ros.node import Level, Node, run_node
from ved_ros.rope_conversions import as_native, decision_message, decision_of

# If the frame of a decision is dropped, the arms leave the rope in view for this much longer.
_LEEWAY = 0.3


class RopeReplay(Node):
    def __init__(self) -> None:
        super().__init__("rope_replay")
        self._rig = self.rope_rig_setting()
        self._moments = json.loads(self.setting("moments", "[]", "The stamps to decide at."))
        self._planner = self.create_client(PlanSubgoal, "rope/plan_subgoal")
        self._stamp = 0.0
        self._decided: set[float] = set()
        self._decision: Decision | None = None
        self.advertise(topics.ROPE_DECISION, topics.ROPE_MARKERS)
        self.subscribe(topics.ROPE_STATE, self._on_state)

    def _on_state(self, message: Message) -> None:
        before, self._stamp = self._stamp, messages.stamp_of(message)
        if self._stamp <= before:
            self._decided, self._decision = set(), None
        due = {t for t in self._moments if -STAMP_TOLERANCE <= self._stamp - t <= _LEEWAY}
        if due - self._decided and not message.problem:
            state, first = as_native(message, RopeState), not self._decided
            self._decided |= due
            answer = self._planner.call_async(PlanSubgoal.Request(state=state, first=first))
            answer.add_done_callback(partial(self._on_answer, self._stamp))
        show(self, self._rig, message, self._decision)

    def _on_answer(self, stamp: float, answer: Future) -> None:
        if not (response := answer.result()).success:
            self.report(Level.ERROR, response.message)
            return
        self._decision = decision_of(response.decision)
        self.publish({topics.ROPE_DECISION: decision_message(stamp, self._decision)})
        self.report(Level.OK, "running")


def main() -> None:
    run_node(RopeReplay)


if __name__ == "__main__":
    main()
