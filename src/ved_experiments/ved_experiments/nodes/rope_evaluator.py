"""Runs simulated rope episodes through the graph, prints their outcomes, and ends."""

from pathlib import Path

from rclpy.action.client import ClientGoalHandle

from ved_core import messages, topics
from ved_core.episodes import Episode
from ved_experiments.nodes.trials import EPISODE_TIMEOUT, Trials, outcome_of
from ved_experiments.results import Outcome
from ved_experiments.rope.video import open_rope_video
from ved_interfaces.action import RunRope
from ved_ros.node import run_node
from ved_ros.rope_conversions import decision_of, sighting_of


class RopeEvaluator(Trials):
    def __init__(self) -> None:
        super().__init__("rope_evaluator", (RunRope, "rope/run"))

    def follow(self, goal: ClientGoalHandle, start: float) -> Outcome:
        """The executor ends the episode on what it sees, and the simulator judges the truth."""
        result = self.result_of(goal.get_result_async(), EPISODE_TIMEOUT, "the episode").result
        if not self.spin_until(lambda: self.is_scored_since(start), 5.0):
            return Outcome(False, 0.0, {}, result.cause)
        doubt = "" if self.score.success else "The simulator does not agree that it succeeded."
        return outcome_of(self.score, result.cause or doubt, result.actions)

    def film(self, episode: Episode, video: Path) -> None:
        """Each frame shows the last decision, and the state that it was made on."""
        decisions = {
            messages.stamp_of(message): decision_of(message)
            for _, message in episode.messages([topics.ROPE_DECISION])
        }
        states = {}
        for _, message in episode.messages([topics.ROPE_STATE]):
            if messages.stamp_of(message) in decisions:
                states[messages.stamp_of(message)] = sighting_of(message).state
        camera = messages.intrinsics_of(next(episode.messages([topics.CAMERA_INFO]))[1])
        with open_rope_video(self.rope_rig_setting(), video) as add:
            for _, image in episode.messages([topics.COLOR]):
                last = max((s for s in states if s <= messages.stamp_of(image)), default=0.0)
                add(messages.pixels_of(image), camera, states.get(last), decisions.get(last))


def main() -> None:
    run_node(RopeEvaluator)


if __name__ == "__main__":
    main()
