"""What every evaluator does: reset the scene, run and record an episode, print it, and end."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from std_srvs.srv import Trigger

from ved_core import messages, topics
from ved_core.episodes import Episode
from ved_core.errors import VedError
from ved_core.messages import Message
from ved_experiments.results import Outcome, Tally
from ved_interfaces.srv import ResetScene, StartRecording
from ved_ros.node import Node, Stopped
from ved_ros.readiness import wait_for_nodes

CALL_TIMEOUT = 60.0
# An episode ends long before this, in simulated seconds or real ones.
EPISODE_TIMEOUT = 900.0


def outcome_of(score: Message, fault: str, actions: int | None = None) -> Outcome:
    stages = dict(zip(score.stages, map(bool, score.reached), strict=True))
    return Outcome(score.success and not fault, score.elapsed, stages, fault, actions)


class Trials(Node, ABC):
    """`action` is the type and name of the action that runs an episode."""

    def __init__(self, name: str, action: tuple[Any, str]) -> None:
        super().__init__(name)
        self._task = self.setting("task", "rotate_plate", "The name to report.")
        self._episodes = self.setting("episodes", 1, "How many to run.")
        self._seed = self.setting("seed", 0, "Chooses the scenes.")
        self._novel = self.setting("novel_start", False, "Start the arm away from home.")
        self._record = self.setting("record", False, "Have each episode recorded, and film it.")
        self.score: Message = None
        self._arm: Message = None
        sides = list(self.any_rig.arms)
        self.subscribe(topics.TASK_STATUS, lambda status: setattr(self, "score", status))
        self.subscribe(topics.ARM_STATUS.of(sides[0]), lambda status: setattr(self, "_arm", status))
        self._goal_type, self._action = action[0].Goal, ActionClient(self, *action)
        self._reset_scene = self.create_client(ResetScene, "sim/reset")
        self._reset_faults = [
            self.create_client(Trigger, topics.sided(side, "arm/reset_fault")) for side in sides
        ]
        self._start_recording = self.create_client(StartRecording, "recorder/start")
        self._stop_recording = self.create_client(Trigger, "recorder/stop")

    @abstractmethod
    def follow(self, goal: ClientGoalHandle, start: float) -> Outcome:
        """Wait for an accepted goal's episode to end."""

    @abstractmethod
    def film(self, episode: Episode, video: Path) -> None:
        """Write a video of a recorded episode."""

    def run(self) -> int:
        outcomes = []
        try:
            wait_for_nodes(self)
            self.wait_for(lambda: self._arm and self._arm.newest_chunk.sec, CALL_TIMEOUT, "a chunk")
            self.wait_for(self._action.server_is_ready, CALL_TIMEOUT, "the episode's action")
            for index in range(self._episodes):
                outcomes.append(self._run_one(index))
        except Stopped:
            # Episodes that did not run did not succeed.
            return 1
        tally = Tally(self._task, outcomes)
        print(tally, flush=True)
        return int(tally.successes < self._episodes)

    def is_scored_since(self, start: float) -> bool:
        return bool(self.score) and messages.stamp_of(self.score) >= start

    def _run_one(self, index: int) -> Outcome:
        for client in self._reset_faults:
            self._call(client, Trigger.Request())
        scene = ResetScene.Request(
            seed=self._seed, episode=index, novel_start=self._novel, pause_when_idle=True
        )
        start = self._call(self._reset_scene, scene).start
        if self._record:
            self._call(self._start_recording, StartRecording.Request(start=start))
        sent = self._action.send_goal_async(
            self._goal_type(start=start, time_limit=EPISODE_TIMEOUT)
        )
        goal = self.result_of(sent, CALL_TIMEOUT, "the episode to start")
        if not goal.accepted:
            raise VedError("The episode was refused.")
        outcome = self.follow(goal, start.sec)
        print(f"Episode {index}: {outcome}", flush=True)
        # Let the last frame's chunk reach the recorder, and the arm's status the simulator.
        self.spin_until(lambda: False, 0.3)
        if self._record:
            bag = Path(self._call(self._stop_recording, Trigger.Request()).message)
            self.film(Episode(bag), bag.with_suffix(".mp4"))
            print(f"Video: {bag.with_suffix('.mp4')}\nBag: {bag}", flush=True)
        return outcome

    def _call(self, client: Any, request: object) -> Any:
        self.wait_for(client.service_is_ready, CALL_TIMEOUT, client.srv_name)
        response = self.result_of(client.call_async(request), CALL_TIMEOUT, client.srv_name)
        if not response.success:
            raise VedError(f"{client.srv_name} failed: {response.message}")
        return response
