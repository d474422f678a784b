"""Runs a policy's simulated episodes through the graph, prints their outcomes, and ends."""

from pathlib import Path

from rclpy.action.client import ClientGoalHandle

from ved_core.episodes import Episode
from ved_core.model_file import read_card
from ved_experiments.nodes.trials import CALL_TIMEOUT, EPISODE_TIMEOUT, Trials, outcome_of
from ved_experiments.results import Outcome
from ved_experiments.video import Picture, film_recording
from ved_interfaces.action import RunEpisode
from ved_ros.node import run_node


class Evaluator(Trials):
    def __init__(self) -> None:
        super().__init__("evaluator", (RunEpisode, "run_episode"))
        self._picture = Picture(self.rig_setting(), read_card(self.model_setting()).cloud)

    def follow(self, goal: ClientGoalHandle, start: float) -> Outcome:
        """A policy never says that it is done, so the simulator's score ends the episode."""
        result = goal.get_result_async()

        def is_over() -> bool:
            return self.is_scored_since(start) and (self.score.finished or result.done())

        self.wait_for(is_over, EPISODE_TIMEOUT, "the episode to end")
        score = self.score
        if not result.done():
            goal.cancel_goal_async()
        fault = self.result_of(result, CALL_TIMEOUT, "the arm to stop").result.fault
        return outcome_of(score, fault)

    def film(self, episode: Episode, video: Path) -> None:
        film_recording(episode, self._picture, video)


def main() -> None:
    run_node(Evaluator)


if __name__ == "__main__":
    main()
