"""The simulator as a camera and an arm's driver. It owns /clock.

While an episode runs in lockstep, time moves on only when the arm has answered the last state and
holds every chunk that is due, so the result does not depend on load. Otherwise it waits for nobody.
"""

import time
from collections import deque
from dataclasses import dataclass
from functools import partial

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


@dataclass
class _Link:
    """What the simulator has last heard from an arm's node."""

    command: ArmCommand | None = None
    answered: float = 0.0
    newest_chunk: float = 0.0
    running: bool = False

    def take_status(self, status: Message) -> None:
        self.running, self.newest_chunk = status.running, messages.seconds_of(status.newest_chunk)


class Sim(Node):
    def __init__(self) -> None:
        super().__init__("sim")
        rig = self.any_rig
        self._sim = Simulation(
            self.setting("task", "rotate_plate", "The scene."), self.rig_setting()
        )
        self._lockstep = self.setting("lockstep", True, "Wait for the arm and the policy.")
        self._sim.reset(self.setting("seed", 0, "Chooses the first scene."), 0, time=1.0)
        self._sim.capture()
        self._arms = {side: _Link() for side in rig.arms}
        self._unanswered: deque[float] = deque(maxlen=10)
        self._pause_when_idle = self._published = False

        self.advertise(topics.CLOCK, topics.TF_STATIC, topics.TASK_STATUS)
        self.advertise(*topics.observed(gripper=False, joints=False))
        self.publish({topics.TF_STATIC: calibration_message(rig)})
        for side, link in self._arms.items():
            self.advertise(topics.DRIVER_STATE.of(side))
            self.subscribe(topics.DRIVER_COMMAND.of(side), partial(self._on_command, side))
            self.subscribe(topics.ARM_STATUS.of(side), link.take_status)
        self.create_service(ResetScene, "sim/reset", self._on_reset)

    @property
    def _running(self) -> bool:
        return all(link.running for link in self._arms.values())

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
        return not self._running or all(
            link.answered >= now - STAMP_TOLERANCE
            and link.newest_chunk >= max(due, default=0) - STAMP_TOLERANCE
            for link in self._arms.values()
        )

    def _step(self) -> None:
        # A reset may have come while waiting.
        if self._published and not self._is_paused():
            self._sim.step({side: link.command for side, link in self._arms.items()})
            self._published = False

    def _publish(self) -> None:
        sim, now = self._sim, self._sim.world.time
        self._published = True
        self.publish({topics.CLOCK: clock_message(now)})
        for side in self._arms:
            self.publish({topics.DRIVER_STATE.of(side): state_message(sim.world.arm_state(side))})
        if sim.frame_due:
            self._unanswered.append(now)
            self.publish(messages.frame_messages(sim.capture()))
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

    def _on_command(self, side: str, message: Message) -> None:
        link, command = self._arms[side], command_of(message)
        if command is None and link.command is not None:
            self._sim.world.arms[side].stop()
        link.answered, link.command = messages.stamp_of(message), command

    def _on_reset(
        self, request: ResetScene.Request, response: ResetScene.Response
    ) -> ResetScene.Response:
        if any(link.running for link in self._arms.values()):
            response.message = "The arm is running an episode."
            return response
        start = EPISODE_SPACING * (self._sim.world.time // EPISODE_SPACING + 1)
        kind = Start.NOVEL if request.novel_start else Start.SEEN
        self._sim.reset(request.seed, request.episode, kind, time=start)
        self._pause_when_idle, self._published = request.pause_when_idle, False
        for link in self._arms.values():
            link.command = None
        self._unanswered.clear()
        response.success, response.start.sec = True, int(start)
        return response


def main() -> None:
    run_node(Sim)


if __name__ == "__main__":
    main()
