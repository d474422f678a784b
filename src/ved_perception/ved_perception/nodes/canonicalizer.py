"""Turns camera frames and the robot's state into the model's cloud."""

import json
from collections.abc import Callable
from functools import partial

import numpy as np

from ved_core import messages, topics
from ved_core.assembly import ObservationAssembler
from ved_core.errors import ConfigError, DataError
from ved_core.frames import Observation
from ved_core.messages import Message
from ved_core.model_file import read_card
from ved_core.topics import Topic
from ved_perception.canonicalize import Canonicalizer
from ved_perception.sam2.settings import Prompt, Sam2Settings
from ved_ros.node import Level, Node, run_node
from ved_ros.worker import NewestWorker


class CanonicalizerNode(Node):
    def __init__(self) -> None:
        super().__init__("canonicalizer", urgent=True)
        config = read_card(self.model_setting()).cloud
        mask = self.setting("mask", config.embodiment.masked, "Remove the robot with its model.")
        reliable = self.setting("reliable", True, "False also hears best-effort publishers.")
        self._canonicalizer = Canonicalizer(config, self.rig_setting(), mask=mask)
        self._canonicalizer.warm_up()
        self._sam2: Callable[[Observation], np.ndarray] | None = None
        self._too_slow, joints = "", mask
        if sam2 := self.setting("sam2", "", "SAM2's model and size as JSON, to mask with it."):
            prompt = self.setting("prompt", "", "SAM2's box or points as JSON. Default: the links.")
            self._load_sam2(sam2, prompt)
            joints = mask or not prompt
        needs = {"gripper": self._canonicalizer.needs_gripper or joints, "joints": joints}
        self._assembler = ObservationAssembler(**needs)
        self._worker = NewestWorker(self, self._publish_cloud)
        self.advertise(topics.CLOUD)
        for topic in topics.observed(**needs):
            self.subscribe(topic, partial(self._on_message, topic), reliable=reliable)

    def close(self) -> None:
        self._worker.close()

    def _load_sam2(self, settings: str, prompt: str) -> None:
        # Only this mask needs torch.
        import torch
        from joblib import cpu_count

        from ved_perception.sam2.robot import Sam2RobotMasker, too_slow
        from ved_perception.sam2.tracker import Sam2Tracker

        torch.set_num_threads(max(1, cpu_count() - 1))
        tracker, rig = (
            Sam2Tracker(Sam2Settings.parse(json.loads(settings), "sam2")),
            self.rig_setting(),
        )
        self._too_slow = too_slow(tracker.seconds_per_frame(), rig)
        if self.setting("live", False, "Whether an arm follows in real time.") and self._too_slow:
            raise ConfigError(self._too_slow)
        if self._too_slow:
            self.report(Level.WARN, self._too_slow)
        marked = Prompt.parse(json.loads(prompt), "prompt") if prompt else None
        self._sam2 = Sam2RobotMasker(tracker, rig, marked)

    def _on_message(self, topic: Topic, message: Message) -> None:
        try:
            self._assembler.add(topic, message)
        except DataError as error:
            self.report(Level.ERROR, str(error))
        for color, depth in self._assembler.ready():
            try:
                self._worker.submit(self._assembler.observe(color, depth))
            except DataError as error:
                self._refuse(messages.stamp_of(color), error)

    def _publish_cloud(self, observation: Observation) -> None:
        try:
            mask = self._sam2(observation) if self._sam2 else None
            scene = self._canonicalizer.scene(observation, mask)
            cloud = self._canonicalizer.with_cer(scene, observation.gripper)
        except DataError as error:
            self._refuse(observation.frame.stamp, error)
            return
        self._send(observation.frame.stamp, cloud)
        if self._too_slow:
            self.report(Level.WARN, self._too_slow)
        elif self._canonicalizer.config.table_margin is None or scene.levelled:
            self.report(Level.OK, "running")
        else:
            self.report(Level.WARN, "No table is seen where the rig has it; check the calibration.")

    def _refuse(self, stamp: float, error: DataError) -> None:
        """Send an empty cloud, which tells later nodes not to wait for this frame."""
        self.report(Level.ERROR, str(error))
        self._send(stamp, np.empty((0, 6)))

    def _send(self, stamp: float, cloud: np.ndarray) -> None:
        frame_id = topics.CLOUD_FRAMES[self._canonicalizer.config.frame]
        self.figures["points"] = len(cloud)
        self.publish({topics.CLOUD: messages.cloud_message(stamp, frame_id, cloud)})


def main() -> None:
    run_node(CanonicalizerNode)


if __name__ == "__main__":
    main()
