"""Plays a bag's camera and robot state into the graph, and ends when all of it is answered."""

import time
from pathlib import Path

from ved_core import messages, topics
from ved_core.assembly import MAX_IMAGE_SKEW
from ved_core.errors import DataError
from ved_core.messages import Message
from ved_perception.bags.run import Run, open_run
from ved_ros.conversions import calibration_message, clock_message
from ved_ros.node import Node, run_node
from ved_ros.readiness import wait_for_nodes

# A frame that has no answer after this long is taken to be lost.
ANSWER_TIMEOUT = 10.0
# Longer pauses in a recording are cut to this.
MAX_PAUSE = 1.0


class BagCamera(Node):
    def __init__(self, name: str = "bag_camera") -> None:
        super().__init__(name)
        self.path = Path(self.setting("bag", "", "The bag's folder."))
        self._lockstep = self.setting("lockstep", True, "Wait for each frame's chunk.")
        self._offset = self.setting("offset", 0.0, "Seconds to skip at the start.")
        self._rate = self.setting("rate", 1.0, "How many times faster than it was recorded.")
        self._loop = self.setting("loop", False, "Start again at the end.")
        states = (topics.GRIPPER_POSE, topics.GRIPPER_WIDTH, topics.JOINT_STATES)
        self.inputs = [topic.of(side) for side in self.any_rig.arms for topic in states]
        self.inputs += topics.observed(gripper=False, joints=False)
        self._answered, self._usable = -1.0, 0
        self.advertise(*self.inputs, topics.CLOCK, topics.TF_STATIC)
        self.publish({topics.TF_STATIC: calibration_message(self.any_rig)})
        if len(self.any_rig.arms) == 1:
            self._answer = "chunk"
            self.subscribe(topics.ACTION_CHUNK, lambda m: self._on_answer(m, bool(m.poses)))
        else:
            self._answer = "rope state"
            self.subscribe(topics.ROPE_STATE, lambda m: self._on_answer(m, not m.problem))

    def run(self) -> int:
        with open_run(self.path) as run:
            wait_for_nodes(self)
            self._play(run)
            while self._loop:
                self._play(run)
        return 0

    def send(self, topic: topics.Topic, data: bytes) -> None:
        self.publish_serialized(topic, data)

    def _play(self, run: Run) -> None:
        self._answered, self._usable, frames = -1.0, 0, 0
        sent = {topics.COLOR: -1.0, topics.DEPTH: -1.0}
        previous, due = None, time.monotonic()
        for recorded, topic, data in run.played(self.inputs, self._offset):
            due += min(recorded - (previous or recorded), MAX_PAUSE) / self._rate
            if topic in sent:
                # A player that is behind must still hear its answers, and a request to stop.
                due = max(due, time.monotonic() + 0.001)
            self.spin_until(lambda: False, due - time.monotonic())
            if topic in sent:
                if self._lockstep and sent[topic] <= min(sent.values()) + MAX_IMAGE_SKEW:
                    self.wait_for_answer(sent[topic])
                sent[topic] = messages.stamp_of(messages.deserialize(topic, data))
            if recorded != previous:
                self.publish({topics.CLOCK: clock_message(recorded)})
            self.send(topic, data)
            previous, frames = recorded, frames + (topic == topics.COLOR)
        self.wait_for_answer(min(sent.values()))
        # Let other subscribers take the last chunk too.
        self.spin_until(lambda: False, 0.5)

        if not self._usable:
            raise DataError(
                f"None of the bag's {frames} frames gave a {self._answer}; see the errors above."
            )
        outcome = f"{self._usable} of the bag's {frames} frames gave a {self._answer}."
        print(f"{outcome} {run.bag.shortfall}".strip(), flush=True)

    def wait_for_answer(self, stamp: float) -> None:
        self.spin_until(lambda: self._answered >= stamp - MAX_IMAGE_SKEW, ANSWER_TIMEOUT)

    def _on_answer(self, message: Message, usable: bool) -> None:
        self._answered = messages.stamp_of(message)
        self._usable += usable


def main() -> None:
    run_node(BagCamera)


if __name__ == "__main__":
    main()
