"""Writes the graph's topics as episodes."""

import struct
import time
from functools import partial
from pathlib import Path

from std_srvs.srv import Trigger

from ved_core import topics
from ved_core.episodes import EpisodeWriter, episode_path, next_episode_number
from ved_core.messages import seconds_of
from ved_core.topics import Topic
from ved_interfaces.srv import StartRecording
from ved_ros.node import Level, Node, run_node

# Each of these starts with a header.
STAMPED = (
    *topics.observed(gripper=False, joints=False),
    topics.CLOUD,
    topics.TASK_STATUS,
    topics.DIAGNOSTICS,
)
STAMPED_BY_ARM = (
    topics.GRIPPER_POSE,
    topics.GRIPPER_WIDTH,
    topics.JOINT_STATES,
    topics.WIDTH_COMMAND,
    topics.ACTION_CHUNK,
    topics.PREDICTED_PATH,
    topics.ARM_STATUS,
)
# How many messages of a topic wait while the disk is slow.
BACKLOG = 100


class Recorder(Node):
    def __init__(self) -> None:
        super().__init__("recorder")
        self._rig = self.any_rig
        self._folder = Path(self.setting("folder", "", "Where episodes go."))
        reliable = self.setting("reliable", True, "False also hears best-effort publishers.")
        self._episode: EpisodeWriter | None = None
        self._static: dict[bytes, Topic] = {}
        self._received, sides = 0, self._rig.arms
        self._stamped = {*STAMPED, *(t.of(side) for t in STAMPED_BY_ARM for side in sides)}
        # These were sent before any episode began, and go at the start of each.
        self._sent_once = {topics.TF_STATIC, *map(topics.ROBOT_DESCRIPTION.of, sides)}
        for topic in (*self._stamped, *self._sent_once, topics.TF):
            self.subscribe_serialized(
                topic,
                partial(self._on_message, topic),
                reliable=reliable or topic.latched,
                depth=BACKLOG,
            )
        self.create_service(StartRecording, "recorder/start", self._on_start)
        self.create_service(Trigger, "recorder/stop", self._on_stop)
        if self.setting("autostart", False, "Record one episode, from start-up to shutdown."):
            print(f"Bag: {self._open(0.0)}", flush=True)

    def close(self) -> None:
        """Write what has arrived but is still queued. A camera that goes on cannot hold this up."""
        deadline = time.monotonic() + 3
        while self._episode is not None and time.monotonic() < deadline:
            self._received = 0
            if not self.spin_until(lambda: self._received, 0.2):
                break
        self._finish()

    def _finish(self) -> None:
        if self._episode is not None:
            self._episode.close()
            self._episode = None
            self.report(Level.OK, "ready")

    def _open(self, start: float) -> Path:
        path = episode_path(self._folder, next_episode_number(self._folder))
        self._episode, self._start, self._time = EpisodeWriter(path, self._rig), start, start
        self._unwritten = dict(self._static)
        self.report(Level.OK, f"recording {path}")
        return path

    def _on_message(self, topic: Topic, data: bytes) -> None:
        self._received += 1
        if topic in self._sent_once:
            self._static[data] = topic
        if self._episode is None:
            return
        if topic in self._sent_once:
            self._unwritten[data] = topic
            return
        stamp = _header_stamp(data) if topic in self._stamped else self._time
        # Before the first /clock the time is zero, which would stretch the bag back to 1970.
        if stamp < self._start or stamp == 0:
            return
        self._time = max(self._time, stamp, self.get_clock().now().nanoseconds / 1e9)
        while self._unwritten:
            static_data, static_topic = self._unwritten.popitem()
            self._episode.write_serialized(self._time, static_topic, static_data)
        self._episode.write_serialized(self._time, topic, data)

    def _on_start(
        self, request: StartRecording.Request, response: StartRecording.Response
    ) -> StartRecording.Response:
        if self._episode is not None:
            response.message = f"{self._episode.path} is still being recorded."
        else:
            response.success, response.message = True, str(self._open(seconds_of(request.start)))
        return response

    def _on_stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._episode is None:
            response.message = "Nothing is being recorded."
        else:
            response.success, response.message = True, str(self._episode.path)
            self._finish()
        return response


def _header_stamp(data: bytes) -> float:
    """Read the stamp without decoding the message. CDR's second byte gives the byte order."""
    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] & 1 else ">iI", data, 4)
    return float(seconds + nanoseconds / 1e9)


def main() -> None:
    run_node(Recorder)


if __name__ == "__main__":
    main()
