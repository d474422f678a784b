"""The simulator as a camera and an arm's driver. It owns /clock.

While an episode runs in lockstep, time moves on only when the arm has answered the last state and
holds every chunk that is due, so the result does not depend on load. Otherwise it waits for nobody.
"""

import time
from collections import deque

import numpy as np

from ved_core import messages, topics
from ved_core.frames import STAMP_TOLERANCE, ArmCommand
from ved_core.messages import Message
from ved_interfaces.srv import ResetScene
from ved_ros.conversions import calibration_message, clock_message, command_of, state_message
from ved_ros.node import Node, run_node
from ved_ros.readiness import wait_for_nodes
from ved_sim.simulation import Simulation, Start
from ved_sim.timing import ARM_PERIOD, EPISODE_SPACING, LATENCY, LOCKSTEP_TIMEOUT


class Sim(Node):
    def __init__(self) -> None:
        super().__init__("sim")
        rig = self.rig_setting()
        self._sim = Simulation(self.setting("task", "rotate_plate", "The scene."), rig)
        self._lockstep = self.setting("lockstep", True, "Wait for the arm and the policy.")
        self._sim.reset(self.setting("seed", 0, "Chooses the first scene."), 0, time=1.0)
        self._sim.observe()
        self._command: ArmCommand | None = None
        self._answered = self._newest_chunk = 0.0
        self._unanswered: deque[float] = deque(maxlen=10)
        self._running = self._pause_when_idle = self._published = False

        self.advertise(topics.CLOCK, topics.TF_STATIC, topics.DRIVER_STATE, topics.TASK_STATUS)
        self.advertise(*topics.observed(gripper=False, joints=False))
        self.publish({topics.TF_STATIC: calibration_message(rig)})
        self.subscribe(topics.DRIVER_COMMAND, self._on_command)
        self.subscribe(topics.ARM_STATUS, self._on_arm_status)
        self.create_service(ResetScene, "sim/reset", self._on_reset)

    def run(self) -> int:
        wait_for_nodes(self)
        due = time.monotonic()
        while True:
            if self._is_paused():
                self.spin_until(lambda: not self._is_paused(), np.inf)
            elif not self._published:
                self._publish()
            elif self._lockstep and self._running:
                self.wait_for(self._is_answered, LOCKSTEP_TIMEOUT, "a command and a chunk")
                self._step()
            else:
                # A machine that is too slow for real time still gives the arm a moment to answer.
                due = max(due + ARM_PERIOD, time.monotonic() + ARM_PERIOD / 5)
                self.spin_until(lambda: not self._published, due - time.monotonic())
                self._step()

    def _is_paused(self) -> bool:
        idle = not self._running or (self._sim.finished and self._published)
        return self._lockstep and self._pause_when_idle and idle

    def _is_answered(self) -> bool:
        now = self._sim.world.time
        due = [stamp for stamp in self._unanswered if stamp + LATENCY <= now + 1.5 * ARM_PERIOD]
        return not self._running or (
            self._answered >= now - STAMP_TOLERANCE
            and self._newest_chunk >= max(due, default=0) - STAMP_TOLERANCE
        )

    def _step(self) -> None:
        # A reset may have come while waiting.
        if self._published and not self._is_paused():
            self._sim.step(self._command)
            self._published = False

    def _publish(self) -> None:
        sim, now = self._sim, self._sim.world.time
        self._published = True
        self.publish({topics.CLOCK: clock_message(now)})
        self.publish({topics.DRIVER_STATE: state_message(sim.world.arm_state())})
        if sim.frame_due:
            self._unanswered.append(now)
            self.publish(messages.frame_messages(sim.observe().frame))
            status = messages.make(
                "ved_interfaces/TaskStatus",
                header=messages.header(now),
                elapsed=sim.elapsed,
                stages=list(sim.stages),
                reached=np.array(list(sim.stages.values())),
                success=sim.success,
                finished=sim.finished,
            )
            self.publish({topics.TASK_STATUS: status})

    def _on_command(self, message: Message) -> None:
        command = command_of(message)
        if command is None and self._command is not None:
            self._sim.world.stop_arm()
        self._answered, self._command = messages.stamp_of(message), command

    def _on_arm_status(self, status: Message) -> None:
        self._running, self._newest_chunk = status.running, messages.seconds_of(status.newest_chunk)

    def _on_reset(
        self, request: ResetScene.Request, response: ResetScene.Response
    ) -> ResetScene.Response:
        if self._running:
            response.message = "The arm is running an episode."
            return response
        start = EPISODE_SPACING * (self._sim.world.time // EPISODE_SPACING + 1)
        kind = Start.NOVEL if request.novel_start else Start.SEEN
        self._sim.reset(request.seed, request.episode, kind, time=start)
        self._pause_when_idle, self._published, self._command = request.pause_when_idle, False, None
        self._unanswered.clear()
        response.success, response.start.sec = True, int(start)
        return response


def main() -> None:
    run_node(Sim)


if __name__ == "__main__":
    main()
