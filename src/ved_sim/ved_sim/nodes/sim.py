"""The simulator as a camera, and as the arms' driver or their stand-in controllers. It owns /clock.

While an episode runs in lockstep, time moves on only when the arm has answered the last state and
holds every chunk that is due, so the result does not depend on load. Otherwise it waits for nobody.
"""

import time
from collections import deque

import numpy as np

from ved_core import messages, topics
from ved_core.errors import ConfigError
from ved_core.frames import STAMP_TOLERANCE
from ved_core.rope_rig import RopeRig
from ved_interfaces.srv import InjectFault, ResetScene
from ved_ros.conversions import calibration_message, clock_message
from ved_ros.node import Node, run_node
from ved_ros.readiness import wait_for_nodes
from ved_sim.nodes.links import Link, StandInLink
from ved_sim.rope.simulation import RopeSimulation
from ved_sim.simulation import Simulation, Start
from ved_sim.stand_in.link import Fault
from ved_sim.timing import ARM_PERIOD, EPISODE_SPACING, LATENCY, LOCKSTEP_TIMEOUT

_CAMERA_STALL = "camera_stall"


class Sim(Node):
    def __init__(self) -> None:
        super().__init__("sim")
        rig = self.any_rig
        task = self.setting("task", "rotate_plate", "The scene, for a rig with one arm.")
        self._sim = RopeSimulation(rig) if isinstance(rig, RopeRig) else Simulation(task, rig)
        self._lockstep = self.setting("lockstep", True, "Wait for the arm and the policy.")
        self._sim.reset(self.setting("seed", 0, "Chooses the first scene."), 0, time=1.0)
        self._sim.capture()
        self._arms = self._links()
        self._unanswered: deque[float] = deque(maxlen=10)
        self._pause_when_idle = self._published = self._camera_stalled = False

        self.advertise(topics.CLOCK, topics.TF_STATIC, topics.TASK_STATUS)
        self.advertise(*topics.observed(gripper=False, joints=False))
        self.publish({topics.TF_STATIC: calibration_message(rig)})
        self.create_service(ResetScene, "sim/reset", self._on_reset)
        self.create_service(InjectFault, "sim/inject_fault", self._on_fault)

    def _links(self) -> dict[str, Link]:
        world, sides = self._sim.world, self.any_rig.arms
        addresses = self.setting(
            "stand_ins", [""], "Each arm's stand-in's address, if they have any."
        )
        if not any(addresses):
            return {side: Link(self, side, world) for side in sides}
        pairs = zip(sides, addresses, strict=True)
        return {side: StandInLink(self, side, world, address) for side, address in pairs}

    def close(self) -> None:
        """Outlast the drivers, as a controller would, so that they can stop their arms."""
        links = [link for link in self._arms.values() if isinstance(link, StandInLink)]
        end, ticks_left = time.monotonic() + 8, 6 if links else 0
        self._pause_when_idle, self._camera_stalled = False, True
        while ticks_left and time.monotonic() < end:
            time.sleep(ARM_PERIOD)
            self._step()
            self._publish()
            ticks_left -= not any(link.is_driven() for link in links)
        for link in links:
            link.close()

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
                if self._lockstep:
                    self.wait_for(self._is_answered, LOCKSTEP_TIMEOUT, "a command")
                self._step()

    def _is_paused(self) -> bool:
        idle = not self._running or (self._sim.finished and self._published)
        return self._lockstep and self._pause_when_idle and idle

    def _is_answered(self) -> bool:
        now = self._sim.world.time
        due = [stamp for stamp in self._unanswered if stamp + LATENCY <= now + 1.5 * ARM_PERIOD]
        links = self._arms.values()
        if not self._running:
            # An arm on its way home needs fresh states too, its own and the other arm's.
            idle = not any(link.moving for link in links)
            return idle or all(link.is_answered() for link in links)
        return all(
            link.newest_chunk >= max(due, default=0) - STAMP_TOLERANCE and link.is_answered()
            for link in links
        )

    def _step(self) -> None:
        # A reset may have come while waiting.
        if self._published and not self._is_paused():
            self._sim.step({side: link.command() for side, link in self._arms.items()})
            self._published = False

    def _publish(self) -> None:
        sim, now = self._sim, self._sim.world.time
        self._published = True
        self.publish({topics.CLOCK: clock_message(now)})
        for link in self._arms.values():
            link.show()
        if sim.frame_due and not self._camera_stalled:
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

    def _on_fault(self, request: InjectFault.Request, _: object) -> InjectFault.Response:
        names = [_CAMERA_STALL, *Fault]
        if request.fault not in names:
            return InjectFault.Response(message=f"The faults are: {', '.join(names)}.")
        if request.fault in (_CAMERA_STALL, Fault.CLEAR):
            self._camera_stalled = request.fault == _CAMERA_STALL
        if request.side and request.side not in self._arms:
            return InjectFault.Response(message=f"No arm is called '{request.side}'.")
        try:
            for side, link in self._arms.items():
                if request.fault != _CAMERA_STALL and request.side in ("", side):
                    link.suffer(Fault(request.fault))
        except ConfigError as error:
            return InjectFault.Response(message=str(error))
        return InjectFault.Response(success=True)

    def _on_reset(
        self, request: ResetScene.Request, response: ResetScene.Response
    ) -> ResetScene.Response:
        if any(link.moving for link in self._arms.values()):
            response.message = "An arm is moving, or in freedrive."
            return response
        start = EPISODE_SPACING * (self._sim.world.time // EPISODE_SPACING + 1)
        if request.novel_start and isinstance(self._sim, Simulation):
            self._sim.reset(request.seed, request.episode, Start.NOVEL, time=start)
        else:
            self._sim.reset(request.seed, request.episode, time=start)
        self._pause_when_idle, self._published = request.pause_when_idle, False
        for link in self._arms.values():
            link.start_anew()
        self._unanswered.clear()
        response.success, response.start.sec = True, int(start)
        return response


def main() -> None:
    run_node(Sim)


if __name__ == "__main__":
    main()
