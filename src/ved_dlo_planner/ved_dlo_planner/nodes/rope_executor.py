"""Runs rope episodes on two arms. As a policy does, it answers each frame with their chunks."""

from functools import partial

import numpy as np
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future

from ved_core import messages, topics
from ved_core.chunks import ActionChunk
from ved_core.errors import VedError
from ved_core.frames import STAMP_TOLERANCE, ArmState
from ved_core.messages import Message
from ved_core.rope import Decision, RopeState, Sighting
from ved_dlo_planner.arms.execution import RopeExecutor
from ved_dlo_planner.nodes.arm_client import ArmClient
from ved_dlo_planner.nodes.markers import show
from ved_interfaces.action import RunEpisode, RunRope
from ved_interfaces.msg import RopeState as RopeStateMessage
from ved_interfaces.srv import PlanSubgoal
from ved_ros.conversions import chunk_message
from ved_ros.node import Level, Node, run_node
from ved_ros.rope_conversions import as_native, decision_message, decision_of, sighting_of

# The arms stop long before this, on their own, when no chunk comes.
_PLANNER_TIMEOUT = 30.0


class RopeExecutorNode(Node):
    def __init__(self) -> None:
        super().__init__("rope_executor")
        self._rig = self.rope_rig_setting()
        self._episode = RopeExecutor(self._rig, self._decide)
        self._episode.warm_up()
        self._arms = {side: ArmClient(self, side) for side in self._rig.arms}
        self._planner = self.create_client(PlanSubgoal, "rope/plan_subgoal")
        # The newest frame's state, until it is answered, and the one that is being answered.
        self._waiting: Message = None
        self._frame: Message = None
        self._job: tuple[ServerGoalHandle, Future] | None = None
        self._busy = False
        self.advertise(topics.ROPE_DECISION, topics.ROPE_MARKERS)
        self.subscribe(topics.ROPE_STATE, partial(setattr, self, "_waiting"))
        self._server = ActionServer(
            self,
            RunRope,
            "rope/run",
            self._execute,
            goal_callback=self._on_goal,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=10,
        )

    def run(self) -> int:
        while True:
            self.spin_until(lambda: self._job or self._waiting, np.inf)
            if self._job:
                (goal, ended), self._job = self._job, None
                ended.set_result(self._run_episode(goal))
            else:
                self._pass_over()

    def _on_goal(self, goal: RunRope.Goal) -> GoalResponse:
        if self._busy or not goal.time_limit > 0:
            self.get_logger().warning(
                "Refused a goal: one runs, or its time limit is not positive."
            )
            return GoalResponse.REJECT
        self._busy = True
        return GoalResponse.ACCEPT

    async def _execute(self, goal: ServerGoalHandle) -> RunRope.Result:
        """Leave the work to `run`, since a callback must not wait for the planner or the arms."""
        self._job = goal, (ended := Future())
        result = await ended
        self._busy = False
        if result.success:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return result

    def _run_episode(self, goal: ServerGoalHandle) -> RunRope.Result:
        self._episode.start()
        self.report(Level.OK, "running")
        try:
            for arm in self._arms.values():
                arm.begin(
                    RunEpisode.Goal(start=goal.request.start, time_limit=goal.request.time_limit)
                )
            cause = self._answer_frames(goal)
        except VedError as error:
            cause = str(error)
        for arm in self._arms.values():
            arm.cancel()
        faults = [arm.fault_at_end() for arm in self._arms.values()]
        # The other arm's fault quotes the first one.
        cause = min(filter(None, faults), key=len, default=cause)
        failed = cause and not goal.is_cancel_requested
        self.report(*((Level.ERROR, f"Stopped. {cause}") if failed else (Level.OK, "ready")))
        actions = len(self._episode.progress.decisions)
        return RunRope.Result(success=not cause, actions=actions, cause=cause)

    def _answer_frames(self, goal: ServerGoalHandle) -> str:
        """Return why the episode failed, or nothing."""
        start, progress = messages.seconds_of(goal.request.start), self._episode.progress

        def is_stopped() -> bool:
            return goal.is_cancel_requested or any(arm.has_ended for arm in self._arms.values())

        while not progress.finished:
            self.spin_until(lambda: self._waiting or is_stopped(), np.inf)
            if self._waiting and messages.stamp_of(self._waiting) < start - STAMP_TOLERANCE:
                self._pass_over()
                continue
            self._frame, self._waiting = self._waiting, None
            self.spin_until(lambda: is_stopped() or len(self._arm_states()) == 2, np.inf)
            if is_stopped():
                cancelled = goal.is_cancel_requested
                return "Cancelled." if cancelled else "An arm was stopped, or time ran out."
            stamp, count = messages.stamp_of(self._frame), len(progress.decisions)
            self._send(self._episode.answer(stamp, self._arm_states(), self._look))
            if len(progress.decisions) > count:
                self.publish(
                    {topics.ROPE_DECISION: decision_message(stamp, progress.decisions[-1])}
                )
                show(self, self._rig, self._frame, progress.decisions[-1])
                goal.publish_feedback(RunRope.Feedback(actions=count + 1))
        return progress.cause

    def _arm_states(self) -> dict[str, ArmState]:
        stamp = messages.stamp_of(self._frame)
        return {side: s for side, arm in self._arms.items() if (s := arm.state_from(stamp))}

    def _pass_over(self) -> None:
        """Show a frame that belongs to no episode, and tell the arms that nothing comes of it."""
        self._frame, self._waiting = self._waiting, None
        self._send(dict.fromkeys(self._arms, ActionChunk.empty(messages.stamp_of(self._frame))))
        show(self, self._rig, self._frame, None)

    def _look(self) -> Sighting:
        return sighting_of(self._frame)

    def _decide(self, state: RopeState, stamp: float, first: bool) -> Decision:
        request = PlanSubgoal.Request(state=as_native(self._frame, RopeStateMessage), first=first)
        self.wait_for(self._planner.service_is_ready, _PLANNER_TIMEOUT, "the planner")
        response = self.result_of(
            self._planner.call_async(request), _PLANNER_TIMEOUT, "the planner"
        )
        if not response.success:
            raise VedError(response.message)
        return decision_of(response.decision)

    def _send(self, chunks: dict[str, ActionChunk]) -> None:
        self.publish({topics.ACTION_CHUNK.of(s): chunk_message(c) for s, c in chunks.items()})


def main() -> None:
    run_node(RopeExecutorNode)


if __name__ == "__main__":
    main()
