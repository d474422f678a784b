"""What a person can ask of a running graph, through its services and actions."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.task import Future
from std_srvs.srv import SetBool, Trigger

from ved_core import topics
from ved_core.errors import VedError
from ved_core.messages import Message
from ved_core.topics import sided
from ved_interfaces.action import MoveArm, RunEpisode, RunRope
from ved_interfaces.srv import InjectFault, StartRecording
from ved_ros.node import LAUNCHED, Level, Node

# A driver that connects again may have a gripper to activate.
_TIMEOUT = 90.0
_RECORDING_TIME = 300.0


@dataclass(frozen=True)
class _Run:
    """An episode's goal and result, or with neither a recording that lasts until `end`."""

    goal: Any = None
    result: Future | None = None
    end: float = float("inf")


class Operations:
    """Each raises VedError if it fails. A motion stops as soon as `interrupted` returns True."""

    def __init__(self, node: Node, time_limit: float, interrupted: Callable[[], bool]) -> None:
        self._node, self._time_limit, self._interrupted = node, time_limit, interrupted
        self._client = cache(node.create_client)
        self._action = cache(lambda kind, name: ActionClient(node, kind, name))
        # By node.
        self._reports: dict[str, Message] = {}
        self.run: _Run | None = None
        self._recording = False
        node.subscribe(topics.DIAGNOSTICS, self._on_diagnostics)

    def find_graph(self, timeout: float) -> None:
        """Wait for the arms, or else the recorder. A stop must work even if another node hangs."""

        def is_known() -> bool:
            arms = {name for name in self._nodes if name.endswith("arm")}
            return (arms or {"recorder"}) <= self._reports.keys()

        if not self._node.spin_until(is_known, timeout):
            raise VedError(
                "No arm or recorder was found. Start `ved launch` first, with this ROS_DOMAIN_ID."
            )

    def start(self) -> None:
        if self.run:
            raise VedError("A run is under way.")
        self._wait_for_all()
        self._refuse_faults()
        if "recorder" in self._nodes:
            # A recorder that began with the launch keeps what it has so far.
            self._call(Trigger, "recorder/stop", must=False)
            print(f"Recording {self._call(StartRecording, 'recorder/start')}")
            self._recording = True
        try:
            self.run = self._begin()
        except VedError:
            (self.discard if self._recording else self.stop)()
            raise

    def stop(self) -> None:
        """Stop every arm, whoever set it moving, and keep the recording."""
        self._halt()
        if self._recording or "recorder" in self._nodes:
            must, self._recording = self._recording, False
            if path := self._call(Trigger, "recorder/stop", must=must):
                print(f"Kept {path}")

    def finish_if_over(self) -> None:
        run = self.run
        if run and (run.result.done() if run.result else time.monotonic() >= run.end):
            result = run.result.result().result if run.result else None
            cause = getattr(result, "fault", "") or getattr(result, "cause", "")
            self.stop()
            if cause:
                raise VedError(cause)
            print(
                "The goal was reached." if getattr(result, "success", False) else "The run ended."
            )
        elif run and not run.result and self._faults():
            self.stop()
            self._refuse_faults()

    def discard(self) -> None:
        if "recorder" not in self._nodes:
            raise VedError("Nothing is recorded. Launch with record:=FOLDER.")
        self._halt()
        self._recording = False
        print(f"Discarded {self._call(Trigger, 'recorder/discard')}")

    def move(self, motion: int) -> None:
        """Move the arms one after the other, so that a person can watch each."""
        self._wait_for_all()
        for side in self._arms():
            self._move_one(side, motion)

    def _move_one(self, side: str, motion: int) -> None:
        goal = self._send(MoveArm, sided(side, "arm/move"), MoveArm.Goal(motion=motion))
        result = goal.get_result_async()
        while not self._node.spin_until(result.done, 0.02):
            if self._interrupted():
                self.stop()
        if result.result().status != GoalStatus.STATUS_SUCCEEDED:
            raise VedError(result.result().result.fault or "The motion was stopped.")

    def reset(self) -> None:
        for side in self._arms():
            self._call(Trigger, sided(side, "arm/reset_fault"))
        self._node.spin_until(lambda: not self._faults(), 3)

    def freedrive(self) -> None:
        for side in self._arms():
            self._call(SetBool, sided(side, "arm/freedrive"), data=True)

    def inject(self, fault: str, side: str) -> None:
        if "sim" not in self._nodes:
            raise VedError("Only the simulator can be given a fault.")
        self._call(InjectFault, "sim/inject_fault", fault=fault, side=side)

    def _wait_for_all(self) -> None:
        if not self._node.spin_until(lambda: self._nodes <= self._reports.keys(), _TIMEOUT):
            missing = ", ".join(sorted(self._nodes - self._reports.keys()))
            raise VedError(f"These nodes have not started: {missing}.")

    def _begin(self) -> _Run:
        sides = self._sides
        if not sides or "teaching" in self._values(f"{sides[0]}_arm".lstrip("_")):
            if sides:
                self.freedrive()
            limit = self._time_limit or _RECORDING_TIME
            print(f"Started, for at most {limit:g} s.")
            return _Run(end=time.monotonic() + limit)
        kind, name = (RunRope, "rope/run") if len(sides) == 2 else (RunEpisode, "run_episode")
        limit = self._time_limit or kind.Goal().time_limit
        goal = self._send(kind, name, kind.Goal(time_limit=limit))
        print(f"Started, for at most {limit:g} s.")
        return _Run(goal, goal.get_result_async())

    def _halt(self) -> None:
        run, self.run = self.run, None
        if run and run.result and not run.result.done():
            run.goal.cancel_goal_async()
        # No arm's stop waits for another's answer.
        for reply in [self._ask(Trigger, sided(side, "arm/stop")) for side in self._sides]:
            self._result(reply)
        if run and run.result:
            self._node.spin_until(run.result.done, 2)

    @property
    def _nodes(self) -> set[str]:
        seen = (self._values(name).get(LAUNCHED, "") for name in self._reports)
        return {*self._reports, *" ".join(seen).split()}

    @property
    def _sides(self) -> list[str]:
        if self._nodes & {"left_arm", "right_arm"}:
            return ["left", "right"]
        return [""] * ("arm" in self._nodes)

    def _arms(self) -> list[str]:
        if not self._sides:
            raise VedError("This graph has no arm.")
        return self._sides

    def _values(self, name: str) -> dict[str, str]:
        return {pair.key: pair.value for pair in self._reports[name].values}

    def _faults(self) -> list[str]:
        arms = (report for name, report in self._reports.items() if name.endswith("arm"))
        return [f"{arm.name}: {arm.message}" for arm in arms if arm.level == Level.ERROR]

    def _refuse_faults(self) -> None:
        if faults := self._faults():
            raise VedError(f"{faults[0]} Put that right, then reset.")

    def _on_diagnostics(self, array: Message) -> None:
        for report in array.status:
            before = self._reports.get(report.name)
            if report.level != (before.level if before else Level.OK):
                print(f"[{report.name}] {report.message}")
            self._reports[report.name] = report

    def _send(self, kind: Any, name: str, goal: object) -> Any:
        client = self._action(kind, name)
        self._node.wait_for(client.server_is_ready, _TIMEOUT, name)
        handle = self._result(client.send_goal_async(goal))
        if not handle.accepted:
            self._refuse_faults()
            raise VedError(f"{name} was refused: an arm is busy, or in freedrive. Stop it first.")
        return handle

    def _ask(self, kind: Any, name: str, **request: object) -> Future:
        client = self._client(kind, name)
        self._node.wait_for(client.service_is_ready, 10, name)
        return client.call_async(kind.Request(**request))

    def _call(self, kind: Any, name: str, *, must: bool = True, **request: object) -> str:
        response = self._result(self._ask(kind, name, **request))
        if must and not response.success:
            raise VedError(response.message)
        return str(response.message) if response.success else ""

    def _result(self, future: Future) -> Any:
        self._node.wait_for(future.done, _TIMEOUT, "an answer")
        return future.result()
