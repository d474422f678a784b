"""The source of a replay: a bag's frames, with the robot's model and tf, and never near an arm."""

import json
import shlex
from functools import partial

import numpy as np

from ved_core import messages, topics
from ved_core.errors import VedError
from ved_core.frames import STAMP_TOLERANCE
from ved_core.messages import Message
from ved_core.rope import SIDES
from ved_perception.nodes.bag_camera import ANSWER_TIMEOUT, BagCamera
from ved_robot.description import GRIPPER_OPENING
from ved_robot.kinematics import Kinematics, finger_angle
from ved_robot.nodes.model_publisher import ModelPublisher
from ved_ros.conversions import calibration_message
from ved_ros.node import run_node
from ved_ros.readiness import wait_for_nodes


class Player(BagCamera):
    """tf is made from the joint states and the rig, so that any bag has it, from any offset."""

    def __init__(self) -> None:
        super().__init__("player")
        self._external = self.setting("external", False, "Leave the playing to `ros2 bag play`.")
        self._moments = json.loads(self.setting("moments", "[]", "A rope's decisions' stamps."))
        self._decided = False
        self.subscribe(topics.ROPE_DECISION, lambda _: setattr(self, "_decided", True))
        arms = self.any_rig.arms
        self._models = {s: ModelPublisher(self, Kinematics(arm), s) for s, arm in arms.items()}
        self._widths, self._time = dict.fromkeys(arms, GRIPPER_OPENING), 0.0
        for side in arms:
            self.subscribe(topics.GRIPPER_WIDTH.of(side), partial(self._on_width, side))
            self.subscribe(topics.JOINT_STATES.of(side), partial(self._on_joints, side))
        # rosbag2 sends its clock best effort.
        self.subscribe(topics.CLOCK, self._on_clock, reliable=False)
        self.every(0.1, self._refuse_arms)

    def run(self) -> int:
        if not self._external:
            return super().run()
        wait_for_nodes(self)
        self._refuse_arms()
        names = [topic.absolute_name for topic in self.inputs]
        command = shlex.join(["ros2", "bag", "play", str(self.path), "--clock", "--topics", *names])
        print(f"Ready for: {command}", flush=True)
        self.spin_until(lambda: False, np.inf)
        return 0

    def send(self, topic: topics.Topic, data: bytes) -> None:
        if topic in (topics.COLOR, topics.DEPTH):
            self._refuse_arms()
        super().send(topic, data)

    def wait_for_answer(self, stamp: float) -> None:
        super().wait_for_answer(stamp)
        if any(abs(stamp - moment) <= STAMP_TOLERANCE for moment in self._moments):
            self.spin_until(lambda: self._decided, ANSWER_TIMEOUT)
            self._decided = False

    def _refuse_arms(self) -> None:
        """Another launch's arm would hear this graph's chunks, and its policy these frames."""
        for name in (topics.DRIVER_COMMAND.of(side).name for side in ("", *SIDES)):
            if self.count_publishers(name):
                raise VedError(
                    f"An arm's node publishes {name} in this ROS domain, and a replay must not "
                    "reach it. End that launch, or replay with another ROS_DOMAIN_ID."
                )

    def _on_width(self, side: str, message: Message) -> None:
        self._widths[side] = messages.width_of(message)

    def _on_joints(self, side: str, message: Message) -> None:
        if (joints := messages.joints_of(message, side)) is not None:
            positions = np.append(joints, finger_angle(self._widths[side]))
            if np.isfinite(positions).all():
                self._models[side].publish(messages.stamp_of(message), positions)

    def _on_clock(self, message: Message) -> None:
        before, self._time = self._time, messages.seconds_of(message.clock)
        # Listeners clear their tf buffers when time goes back.
        if self._time < before:
            self.publish({topics.TF_STATIC: calibration_message(self.any_rig)})
            for model in self._models.values():
                model.publish_fixed()


def main() -> None:
    run_node(Player)


if __name__ == "__main__":
    main()
