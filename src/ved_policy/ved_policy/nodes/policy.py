"""Answers the newest cloud with a chunk."""

import numpy as np
import torch
from joblib import cpu_count

from ved_core import messages, topics
from ved_core.chunks import ActionChunk
from ved_core.errors import DataError
from ved_core.messages import Message
from ved_policy.policy import Policy
from ved_ros.conversions import chunk_message
from ved_ros.node import Level, Node, run_node
from ved_ros.worker import NewestWorker


class PolicyNode(Node):
    def __init__(self) -> None:
        super().__init__("policy", urgent=True)
        self._rig = self.rig_setting()
        seed = self.setting("seed", 0, "With a frame's stamp, this decides the sampling noise.")
        fast = self.setting("fast", False, "Sample with fewer steps.")
        self._policy = Policy.load(self.model_setting(), seed=seed, fast=fast)
        wanted = max(1, cpu_count() - 1) if self._policy.network.config.is_large else 1
        self._threads = self.setting("threads", min(wanted, 8), "Threads for inference.")
        # The first call loads compiled code, which no frame should wait for.
        self._act(np.zeros((1, 6), np.float32), 0)
        self._worker = NewestWorker(self, self._answer)
        self.advertise(topics.ACTION_CHUNK, topics.PREDICTED_PATH)
        self.subscribe(topics.CLOUD, self._worker.submit)

    def close(self) -> None:
        self._worker.close()

    def _act(self, cloud: np.ndarray, stamp: float) -> ActionChunk:
        # Each thread has its own count, and setting it empties torch's cache of kernels.
        if torch.get_num_threads() != self._threads:
            torch.set_num_threads(self._threads)
        return self._policy.act(cloud, stamp, self._rig)

    def _answer(self, message: Message) -> None:
        stamp = messages.stamp_of(message)
        try:
            chunk = self._act(self._points_of(message), stamp)
            self.report(Level.OK, "running")
        except DataError as error:
            chunk = ActionChunk.empty(stamp)
            self.report(Level.WARN, str(error))
        self.publish({topics.ACTION_CHUNK: chunk_message(chunk)})
        if self.has_subscribers(topics.PREDICTED_PATH):
            path = messages.path_message(stamp, chunk.times, chunk.poses)
            self.publish({topics.PREDICTED_PATH: path})

    def _points_of(self, message: Message) -> np.ndarray:
        points, frame = (
            messages.points_of(message),
            topics.CLOUD_FRAMES[self._policy.card.cloud.frame],
        )
        if message.header.frame_id != frame:
            raise DataError(f"The model takes clouds in {frame}; got '{message.header.frame_id}'.")
        if not len(points) or not np.isfinite(points).all():
            raise DataError("The cloud is empty or not finite, so there is no chunk.")
        return points


def main() -> None:
    run_node(PolicyNode)


if __name__ == "__main__":
    main()
