"""Runs episodes on an arm: each state from its driver is answered with a guarded command."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import SetBool, Trigger

from ved_core import messages, topics
from ved_core.chunks import Ensemble
from ved_core.errors import DataError, UnsafeMotion
from ved_core.frames import STAMP_TOLERANCE, ArmCommand, ArmState
from ved_core.messages import Message
from ved_interfaces.action import MoveArm, RunEpisode
from ved_robot.description import GRIPPER_OPENING
from ved_robot.execution import Executor
from ved_robot.manual import Gripping, Homing
from ved_robot.nodes.surroundings import Surroundings
from ved_robot.partner import MAX_SILENCE
from ved_ros.conversions import chunk_of, command_message, state_of
from ved_ros.node import Level, Node, run_node

_WIDTHS = {MoveArm.Goal.OPEN: GRIPPER_OPENING, MoveArm.Goal.CLOSE: 0.0}


@dataclass
class _Job:
    """An episode, or else a `motion` that a person asked for."""

    goal: ServerGoalHandle
    start: float
    motion: Homing | Gripping | None
    ended: Future = field(default_factory=Future)
    elapsed: float = 0.0

    @property
    def is_done(self) -> bool:
        return self.motion.done if self.motion else self.elapsed >= self.goal.request.time_limit


class Arm(Node):
    def __init__(self) -> None:
        super().__init__("arm")
        self._rig, side = self.rig_setting(), self.side
        self._around = Surroundings(self, self._on_change)
        self._period = self.setting("period", 0.05, "Seconds between the driver's states.")
        self._follower = Executor(
            self._rig,
            self._period,
            self.setting("replan_period", 0.8, "Seconds between the chunks that are taken."),
            self.setting("latency", 0.0, "Seconds from a chunk's stamp to its first use."),
            cast(Ensemble, self.setting("ensemble", "newest", "How chunks are combined.")),
            self._around.partner,
            self._blame,
        )
        self._timeout = self.setting("timeout", 0.5, "Seconds of driver silence that are a fault.")
        if self.setting("teaching", False, "Tells the console that a run means freedrive."):
            self.figures["teaching"] = 1
        self._guard = self._follower.guard
        self._job: _Job | None = None
        self._waiting: ArmState | None = None
        # The last command, whose grip a person's motions keep.
        self._last: ArmCommand | None = None
        self._busy = self._free = False
        self._stamp = self._newest_chunk = self._heard = 0.0
        self._idle = "ready"

        outputs = (topics.DRIVER_COMMAND, topics.WIDTH_COMMAND, topics.ARM_STATUS)
        self.advertise(*(topic.of(side) for topic in outputs))
        self.subscribe(topics.DRIVER_STATE.of(side), self._on_state)
        self.subscribe(topics.ACTION_CHUNK.of(side), self._on_chunk)
        # A reset waits for the driver's, and the node goes on meanwhile.
        waits = {"callback_group": ReentrantCallbackGroup()}
        self._reset_driver = self.create_client(Trigger, self._named("driver/reset"), **waits)
        self.create_service(Trigger, self._named("arm/reset_fault"), self._on_reset, **waits)
        self.create_service(Trigger, self._named("arm/stop"), self._on_stop)
        self.create_service(SetBool, self._named("arm/freedrive"), self._on_freedrive)
        self._servers = [
            self._serve(RunEpisode, "run_episode", self._run_episode),
            self._serve(MoveArm, "arm/move", self._move),
        ]
        self.every(0.02, self._watch)
        self._publish_status()

    def close(self) -> None:
        was_moving, self._free = self._job is not None, False
        self._guard.latch(self.why_stopped() if was_moving else "")
        self._finish("stopped")
        # Let the stop, the cause and the goal's result get out.
        self.spin_until(lambda: not was_moving, 0.3)

    def _named(self, name: str) -> str:
        return topics.sided(self.side, name)

    def _serve(self, kind: Any, name: str, execute: Callable[..., Any]) -> ActionServer:
        accept = {
            "goal_callback": self._on_goal,
            "cancel_callback": lambda _: CancelResponse.ACCEPT,
        }
        return ActionServer(self, kind, self._named(name), execute, result_timeout=10, **accept)

    def _on_goal(self, goal: RunEpisode.Goal | MoveArm.Goal) -> GoalResponse:
        is_episode = isinstance(goal, RunEpisode.Goal)
        if self._busy or self._guard.fault:
            reason = self._guard.fault or "The arm is busy."
        elif self._free and (is_episode or goal.motion not in _WIDTHS):
            reason = "The arm is in freedrive."
        elif not (goal.time_limit > 0 if is_episode else goal.motion in (goal.HOME, *_WIDTHS)):
            reason = "Its time limit is not positive, or its motion is unknown."
        else:
            self._busy = True
            return GoalResponse.ACCEPT
        self.get_logger().warning(f"Refused a goal. {reason}")
        return GoalResponse.REJECT

    async def _run_episode(self, goal: ServerGoalHandle) -> RunEpisode.Result:
        self._follower.start()
        job = _Job(goal, max(messages.seconds_of(goal.request.start), self._stamp), None)
        await self._carry_out(job)
        return RunEpisode.Result(elapsed=job.elapsed, fault=self._guard.fault)

    async def _move(self, goal: ServerGoalHandle) -> MoveArm.Result:
        width = _WIDTHS.get(goal.request.motion)
        homing = Homing(self._rig, self._follower.kinematics, self._guard, self._period)
        motion = homing if width is None else Gripping(width, self._guard)
        await self._carry_out(_Job(goal, self._stamp, motion))
        return MoveArm.Result(fault=self._guard.fault)

    async def _carry_out(self, job: _Job) -> None:
        self._job, self._heard = job, time.monotonic()
        self._publish_status()
        await job.ended
        self._busy = False
        if not self._guard.fault and job.goal.is_cancel_requested:
            job.goal.canceled()
        elif not self._guard.fault and job.is_done:
            job.goal.succeed()
        else:
            job.goal.abort()

    def _on_state(self, message: Message) -> None:
        state = state_of(message)
        if abs(state.stamp - self._stamp) > 2 * MAX_SILENCE:
            self._last = None
        self._stamp, self._heard = state.stamp, time.monotonic()
        self._answer(state)
        self._on_change()
        self._publish_status()

    def _answer(self, state: ArmState) -> None:
        job, command, self._waiting = self._job, None, None
        last = self._last or ArmCommand(state.joints, state.width)
        if job and state.stamp >= job.start - STAMP_TOLERANCE:
            job.elapsed = state.stamp - job.start
            # When a new scene moves the clock on, the other arm's state may come just after ours.
            if job.elapsed < self._period / 2 and not self._around.knows_partner(state):
                self._waiting = state
                return
            with suppress(UnsafeMotion):
                command = (
                    job.motion.step(state, last.width) if job.motion else self._follow(job, state)
                )
        elif self._free:
            command = ArmCommand(state.joints, last.width)
        self._command(command)

    def _follow(self, job: _Job, state: ArmState) -> ArmCommand:
        command, holding = self._follower.step(state), self._follower.holding
        job.goal.publish_feedback(RunEpisode.Feedback(elapsed=job.elapsed, holding=holding))
        return command

    def _blame(self) -> str:
        if self._stamp - self._around.newest_frame > self._rig.limits.chunk_age / 2:
            return "The camera has stalled, or its frames are late."
        return "The policy or executor has died, is too slow, or cannot use the frames."

    def _on_chunk(self, message: Message) -> None:
        stamp, job = messages.stamp_of(message), self._job
        if job and not job.motion and stamp >= job.start - STAMP_TOLERANCE:
            try:
                self._follower.offer(chunk_of(message))
            except DataError as error:
                self._guard.latch(f"A chunk was refused. {error}")
        self._newest_chunk = stamp
        self.figures["chunk_age"] = self._stamp - stamp
        self._on_change()
        self._publish_status()

    async def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        faults = self._around.driver_faults
        if self._busy:
            return Trigger.Response(message="The arm is busy.")
        if faults[self.side]:
            if not self._reset_driver.service_is_ready():
                return Trigger.Response(message="The arm's driver is not running.")
            self._busy = True
            faults[self.side] = (await self._reset_driver.call_async(Trigger.Request())).message
            self._busy = False
        response.success = not faults[self.side]
        response.message = faults[self.side] or self._guard.fault
        self._guard.reset()
        self._guard.latch(faults[self.side])
        self._idle = "ready"
        self._publish_status()
        return response

    def _on_stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._free = False
        self._finish("stopped on request")
        return Trigger.Response(success=True)

    def _on_freedrive(self, request: SetBool.Request, _: SetBool.Response) -> SetBool.Response:
        if request.data and (self._busy or self._guard.fault):
            return SetBool.Response(message=self._guard.fault or "The arm is busy.")
        if self._free and not request.data:
            self._free = False
            self._finish("ready")
        self._free = request.data
        return SetBool.Response(success=True)

    def _watch(self) -> None:
        if self._job:
            if time.monotonic() - self._heard > self._timeout:
                self._guard.latch(f"The arm's driver has been silent for {self._timeout} s.")
            self._guard.latch(self._around.second_publisher())
            self._on_change()

    def _on_change(self) -> None:
        """End what must end, after anything new has been heard."""
        job, before = self._job, self._guard.fault
        self._guard.latch(self._around.driver_faults[self.side])
        if job:
            self._guard.latch(self._around.fault_since(job.start))
        if self._guard.fault:
            if job or self._free or not before:
                self._free = False
                self._finish("ready")
        elif job and job.goal.is_cancel_requested:
            self._finish("cancelled")
        elif job and job.is_done:
            self._finish("ready" if job.motion else "the time limit was reached")
        elif self._waiting and self._around.knows_partner(self._waiting):
            self._answer(self._waiting)

    def _finish(self, why: str) -> None:
        job, self._job, self._waiting, self._idle = self._job, None, None, why
        if not self._free:
            self._command(None)
        self._publish_status()
        if job:
            job.ended.set_result(None)

    def _command(self, command: ArmCommand | None) -> None:
        message = command_message(self._stamp, command, free=self._free and command is not None)
        self.publish({topics.DRIVER_COMMAND.of(self.side): message})
        if command is not None:
            self._last, width = command, messages.width_message(self._stamp, command.width)
            self.publish({topics.WIDTH_COMMAND.of(self.side): width})

    def _publish_status(self) -> None:
        job, fault = self._job, self._guard.fault
        running = job is not None and job.motion is None
        status = messages.make(
            "ved_interfaces/ArmStatus",
            header=messages.header(self._stamp),
            running=running,
            holding=self._follower.holding if running else not (job or self._free),
            fault=fault,
            newest_chunk=messages.time_message(self._newest_chunk),
        )
        self.publish({topics.ARM_STATUS.of(self.side): status})
        doing = (
            "running" if running else "moving" if job else "freedrive" * self._free or self._idle
        )
        self.report(*((Level.ERROR, f"Stopped. {fault}") if fault else (Level.OK, doing)))


def main() -> None:
    run_node(Arm)


if __name__ == "__main__":
    main()
