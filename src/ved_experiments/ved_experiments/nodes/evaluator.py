"""Runs simulated episodes through the graph, prints their outcomes, and ends."""

from pathlib import Path
from typing import Any

from rclpy.action import ActionClient
from rclpy.task import Future
from std_srvs.srv import Trigger

from ved_core import messages, topics
from ved_core.episodes import Episode
from ved_core.errors import VedError
from ved_core.messages import Message
from ved_core.model_file import read_card
from ved_experiments.results import Outcome, Tally
from ved_experiments.video import Picture, film_recording
from ved_interfaces.action import RunEpisode
from ved_interfaces.srv import ResetScene, StartRecording
from ved_ros.node import Node, Stopped, run_node
from ved_ros.readiness import wait_for_nodes

CALL_TIMEOUT = 60.0
# The simulator ends an episode long before this, in simulated seconds or real ones.
EPISODE_TIMEOUT = 900.0


class Evaluator(Node):
    def __init__(self) -> None:
        super().__init__("evaluator")
        self._task = self.setting("task", "rotate_plate", "The name to report.")
        self._episodes = self.setting("episodes", 1, "How many to run.")
        self._seed = self.setting("seed", 0, "Chooses the scenes.")
        self._novel = self.setting("novel_start", False, "Start the arm away from home.")
        self._record = self.setting("record", False, "Have each episode recorded, and film it.")
        self._picture = Picture(self.rig_setting(), read_card(self.model_setting()).cloud)
        self._score: Message = None
        self._arm: Message = None
        self.subscribe(topics.TASK_STATUS, lambda status: setattr(self, "_score", status))
        self.subscribe(topics.ARM_STATUS, lambda status: setattr(self, "_arm", status))
        self._run_episode = ActionClient(self, RunEpisode, "run_episode")
        self._reset_scene = self.create_client(ResetScene, "sim/reset")
        self._reset_fault = self.create_client(Trigger, "arm/reset_fault")
        self._start_recording = self.create_client(StartRecording, "recorder/start")
        self._stop_recording = self.create_client(Trigger, "recorder/stop")

    def run(self) -> int:
        outcomes = []
        try:
            wait_for_nodes(self)
            self.wait_for(lambda: self._arm and self._arm.newest_chunk.sec, CALL_TIMEOUT, "a chunk")
            self.wait_for(self._run_episode.server_is_ready, CALL_TIMEOUT, "run_episode")
            for index in range(self._episodes):
                outcomes.append(self._run_one(index))
        except Stopped:
            # Episodes that did not run did not succeed.
            return 1
        tally = Tally(self._task, outcomes)
        print(tally, flush=True)
        return int(tally.successes < self._episodes)

    def _run_one(self, index: int) -> Outcome:
        self._call(self._reset_fault, Trigger.Request())
        scene = ResetScene.Request(
            seed=self._seed, episode=index, novel_start=self._novel, pause_when_idle=True
        )
        start = self._call(self._reset_scene, scene).start
        if self._record:
            self._call(self._start_recording, StartRecording.Request(start=start))
        goal = RunEpisode.Goal(start=start, time_limit=EPISODE_TIMEOUT)
        handle = self._result_of(self._run_episode.send_goal_async(goal), "run_episode")
        if not handle.accepted:
            raise VedError("The arm refused the episode.")
        result = handle.get_result_async()

        def is_over() -> bool:
            scored = self._score and messages.stamp_of(self._score) >= start.sec
            return bool(scored and (self._score.finished or result.done()))

        self.wait_for(is_over, EPISODE_TIMEOUT, "the episode to end")
        score = self._score
        if not result.done():
            handle.cancel_goal_async()
        fault = self._result_of(result, "the arm to stop").result.fault
        stages = dict(zip(score.stages, map(bool, score.reached), strict=True))
        outcome = Outcome(score.success and not fault, score.elapsed, stages, fault)
        print(f"Episode {index}: {outcome}", flush=True)
        # Let the last frame's chunk reach the recorder, and the arm's status the simulator.
        self.spin_until(lambda: False, 0.3)
        if self._record:
            self._film(Path(self._call(self._stop_recording, Trigger.Request()).message))
        return outcome

    def _film(self, bag: Path) -> None:
        video = bag.with_suffix(".mp4")
        film_recording(Episode(bag), self._picture, video)
        print(f"Video: {video}\nBag: {bag}", flush=True)

    def _call(self, client: Any, request: object) -> Any:
        self.wait_for(client.service_is_ready, CALL_TIMEOUT, client.srv_name)
        response = self._result_of(client.call_async(request), client.srv_name)
        if not response.success:
            raise VedError(f"{client.srv_name} failed: {response.message}")
        return response

    def _result_of(self, future: Future, what: str) -> Any:
        self.wait_for(future.done, CALL_TIMEOUT, what)
        return future.result()


def main() -> None:
    run_node(Evaluator)


if __name__ == "__main__":
    main()
