"""Answers a rope state with a subgoal, and the drags that head for it."""

import time

from ved_core import messages
from ved_core.errors import DataError
from ved_core.seeds import Stream, frame_generator
from ved_dlo_planner.planners import load_planner
from ved_interfaces.msg import RopeDecision
from ved_interfaces.srv import PlanSubgoal
from ved_ros.node import Node, run_node
from ved_ros.rope_conversions import as_native, decision_message, sighting_of


class SubgoalPlanner(Node):
    def __init__(self) -> None:
        super().__init__("subgoal_planner")
        name = self.setting("planner", "search", "The method.")
        self._seed = self.setting("seed", 0, "With a frame's stamp, this decides what is random.")
        rules = self.rope_rig_setting().rules(moving_arms=True)
        self._planner = load_planner(name, rules, self.model_setting())
        self._planner.warm_up()
        self.create_service(PlanSubgoal, "rope/plan_subgoal", self._on_request)

    def _on_request(self, request: PlanSubgoal.Request, _: object) -> PlanSubgoal.Response:
        began, stamp = time.perf_counter(), messages.stamp_of(request.state)
        if request.first:
            self._planner.reset()
        try:
            rng = frame_generator(Stream.PLANNING, self._seed, abs(stamp))
            decision = self._planner.decide(sighting_of(request.state).state, rng)
        except DataError as error:
            return PlanSubgoal.Response(message=str(error))
        self.figures["work_ms"] = 1000 * (time.perf_counter() - began)
        answer = as_native(decision_message(stamp, decision), RopeDecision)
        return PlanSubgoal.Response(success=True, decision=answer)


def main() -> None:
    run_node(SubgoalPlanner)


if __name__ == "__main__":
    main()
