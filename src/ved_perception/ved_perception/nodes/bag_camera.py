"""Plays a bag's camera and robot state into the graph, and ends when all of it is answered."""

import time
from pathlib import Path

from ved_core import messages, topics
from ved_core.assembly import MAX_IMAGE_SKEW
from ved_core.episodes import Episode
from ved_core.errors import DataError
from ved_core.messages import Message
from ved_ros.conversions import calibration_message, clock_message
from ved_ros.node import Node, run_node
from ved_ros.readiness import wait_for_nodes

# A frame that has no answer after this long is taken to be lost.
ANSWER_TIMEOUT = 10.0
# Longer pauses in a recording are cut to this.
MAX_PAUSE = 1.0


class BagCamera(Node):
    def __init__(self) -> None:
        super().__init__("bag_camera")
        self._episode = Episode(Path(self.setting("bag", "", "The bag's folder.")))
        self._lockstep = self.setting("lockstep", True, "Wait for each frame's chunk.")
        self._topics = topics.observed(gripper=True, joints=True)
        self._answered, self._usable = -1.0, 0
        self.advertise(*self._topics, topics.CLOCK, topics.TF_STATIC)
        self.publish({topics.TF_STATIC: calibration_message(self.any_rig)})
        if len(self.any_rig.arms) == 1:
            self._answer = "chunk"
            self.subscribe(topics.ACTION_CHUNK, lambda m: self._on_answer(m, bool(m.poses)))
        else:
            self._answer = "rope state"
            self.subscribe(topics.ROPE_STATE, lambda m: self._on_answer(m, not m.problem))

    def run(self) -> int:
        wait_for_nodes(self)
        sent = {topics.COLOR: -1.0, topics.DEPTH: -1.0}
        previous, due = None, time.monotonic()
        for recorded, topic, data in self._episode.serialized(self._topics):
            due += min(recorded - (previous or recorded), MAX_PAUSE)
            self.spin_until(lambda: False, due - time.monotonic())
            if topic in sent:
                if self._lockstep and sent[topic] <= min(sent.values()) + MAX_IMAGE_SKEW:
                    self._wait_for_answer(sent[topic])
                sent[topic] = messages.stamp_of(messages.deserialize(topic, data))
            if recorded != previous:
                self.publish({topics.CLOCK: clock_message(recorded)})
            self.publish_serialized(topic, data)
            previous = recorded
        self._wait_for_answer(min(sent.values()))
        # Let other subscribers take the last chunk too.
        self.spin_until(lambda: False, 0.5)

        frames = self._episode.count(topics.COLOR)
        if not self._usable:
            raise DataError(
                f"None of the bag's {frames} frames gave a {self._answer}; see the errors above."
            )
        print(f"{self._usable} of the bag's {frames} frames gave a {self._answer}.", flush=True)
        return 0

    def _wait_for_answer(self, stamp: float) -> None:
        self.spin_until(lambda: self._answered >= stamp - MAX_IMAGE_SKEW, ANSWER_TIMEOUT)

    def _on_answer(self, message: Message, usable: bool) -> None:
        self._answered = messages.stamp_of(message)
        self._usable += usable


def main() -> None:
    run_node(BagCamera)


if __name__ == "__main__":
    main()
