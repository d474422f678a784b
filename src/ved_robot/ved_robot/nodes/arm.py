"""Runs episodes on an arm: each state from its driver is answered with a guarded command."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import cast

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future
from std_srvs.srv import Trigger

from ved_core import messages, topics
from ved_core.chunks import Ensemble
from ved_core.errors import DataError, UnsafeMotion
from ved_core.frames import STAMP_TOLERANCE, ArmCommand
from ved_core.messages import Message
from ved_core.rig import Rig
from ved_interfaces.action import RunEpisode
from ved_robot.execution import Executor
from ved_robot.nodes.state_publisher import StatePublisher
from ved_robot.partner import Partner
from ved_ros.conversions import chunk_of, command_message, state_of
from ved_ros.node import Level, Node, run_node


@dataclass
class _Episode:
    goal: ServerGoalHandle
    start: float
    ended: Future = field(default_factory=Future)
    elapsed: float = 0.0


class Arm(Node):
    def __init__(self) -> None:
        super().__init__("arm")
        rig, side = self.rig_setting(), self.side
        self._follower = Executor(
            rig,
            self.setting("period", 0.05, "Seconds between the driver's states."),
            self.setting("replan_period", 0.8, "Seconds between the chunks that are taken."),
            self.setting("latency", 0.0, "Seconds from a chunk's stamp to its first use."),
            cast(Ensemble, self.setting("ensemble", "newest", "How chunks are combined.")),
            self._watch_partner(rig),
        )
        self._timeout = self.setting("timeout", 0.5, "Seconds of driver silence that are a fault.")
        self._guard = self._follower.guard
        self._episode: _Episode | None = None
        self._busy = False
        self._stamp = self._newest_chunk = self._heard = 0.0

        self._state_publisher = StatePublisher(self, self._follower.kinematics, side)
        outputs = (topics.DRIVER_COMMAND, topics.WIDTH_COMMAND, topics.ARM_STATUS)
        self.advertise(*(topic.of(side) for topic in outputs))
        self.subscribe(topics.DRIVER_STATE.of(side), self._on_state)
        self.subscribe(topics.ACTION_CHUNK.of(side), self._on_chunk)
        self.create_service(Trigger, topics.sided(side, "arm/reset_fault"), self._on_reset_fault)
        self._server = ActionServer(
            self,
            RunEpisode,
            topics.sided(side, "run_episode"),
            self._execute,
            goal_callback=self._on_goal,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=10,
        )
        self.every(0.02, self._watch)

    def close(self) -> None:
        self._command(None)

    def _watch_partner(self, rig: Rig) -> Partner | None:
        """In a cell with two arms, follow the other's state, and stop if it stops."""
        other = next((side for side in self.any_rig.arms if side != self.side), None)
        if other is None:
            return None
        partner = Partner(rig, self.any_rig.arms[other])

        def on_status(status: Message) -> None:
            episode = self._episode
            if episode and status.fault and messages.stamp_of(status) > episode.start:
                self._guard.latch(f"The {other} arm stopped. {status.fault}")
                self._end_episode_if_over()

        self.subscribe(topics.ARM_STATUS.of(other), on_status)
        self.subscribe(
            topics.DRIVER_STATE.of(other), lambda state: setattr(partner, "state", state_of(state))
        )
        return partner

    def _on_goal(self, goal: RunEpisode.Goal) -> GoalResponse:
        if self._busy or self._guard.fault or not goal.time_limit > 0:
            reason = self._guard.fault or "one is running, or its time limit is not positive."
            self.get_logger().warning(f"Refused an episode: {reason}")
            return GoalResponse.REJECT
        self._busy = True
        return GoalResponse.ACCEPT

    async def _execute(self, goal: ServerGoalHandle) -> RunEpisode.Result:
        episode = _Episode(goal, max(messages.seconds_of(goal.request.start), self._stamp))
        self._follower.start()
        self._episode, self._heard = episode, time.monotonic()
        self._publish_status()
        await episode.ended
        self._busy = False
        if self._guard.fault:
            goal.abort()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.succeed()
        return RunEpisode.Result(elapsed=episode.elapsed, fault=self._guard.fault)

    def _on_state(self, message: Message) -> None:
        state, episode, command = state_of(message), self._episode, None
        self._stamp, self._heard = state.stamp, time.monotonic()
        if episode and state.stamp >= episode.start - STAMP_TOLERANCE:
            episode.elapsed = state.stamp - episode.start
            with suppress(UnsafeMotion):
                command = self._follower.step(state)
            feedback = RunEpisode.Feedback(elapsed=episode.elapsed, holding=self._follower.holding)
            episode.goal.publish_feedback(feedback)
        self._command(command)
        try:
            self._state_publisher.publish(state)
        except DataError as error:
            self._guard.latch(str(error))
        self._end_episode_if_over()
        self._publish_status()

    def _on_chunk(self, message: Message) -> None:
        stamp = messages.stamp_of(message)
        if self._episode and stamp >= self._episode.start - STAMP_TOLERANCE:
            try:
                self._follower.offer(chunk_of(message))
            except DataError as error:
                self._guard.latch(f"A chunk was refused. {error}")
        self._newest_chunk = stamp
        self.figures["chunk_age"] = self._stamp - stamp
        self._publish_status()

    def _on_reset_fault(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success = not self._busy
        response.message = "An episode is running." if self._busy else self._guard.fault
        if response.success:
            self._guard.reset()
            self._publish_status()
        return response

    def _watch(self) -> None:
        if self._episode is None:
            return
        if time.monotonic() - self._heard > self._timeout:
            self._guard.latch(f"The arm's driver has been silent for {self._timeout} s.")
        for topic in (topics.ACTION_CHUNK.of(self.side), topics.DRIVER_STATE.of(self.side)):
            if self.count_publishers(topic.name) > 1:
                self._guard.latch(
                    f"Two nodes publish {topic.name}. Give each graph its own ROS_DOMAIN_ID."
                )
        self._end_episode_if_over()

    def _end_episode_if_over(self) -> None:
        episode = self._episode
        if episode and (
            self._guard.fault
            or episode.goal.is_cancel_requested
            or episode.elapsed >= episode.goal.request.time_limit
        ):
            self._episode = None
            self._command(None)
            self._publish_status()
            episode.ended.set_result(None)

    def _command(self, command: ArmCommand | None) -> None:
        self.publish({topics.DRIVER_COMMAND.of(self.side): command_message(self._stamp, command)})
        if command is not None:
            width = messages.width_message(self._stamp, command.width)
            self.publish({topics.WIDTH_COMMAND.of(self.side): width})

    def _publish_status(self) -> None:
        running, fault = self._episode is not None, self._guard.fault
        holding = not running or self._follower.holding
        status = messages.make(
            "ved_interfaces/ArmStatus",
            header=messages.header(self._stamp),
            running=running,
            holding=holding,
            fault=fault,
            newest_chunk=messages.time_message(self._newest_chunk),
        )
        self.publish({topics.ARM_STATUS.of(self.side): status})
        if fault:
            self.report(Level.ERROR, f"Stopped. {fault}")
        elif self._episode and holding and self._episode.elapsed > 0.5:
            self.report(Level.WARN, "Holding: no chunk is fresh.")
        else:
            self.report(Level.OK, "running" if running else "ready")


def main() -> None:
    run_node(Arm)


if __name__ == "__main__":
    main()
