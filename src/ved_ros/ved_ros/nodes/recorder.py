"""Writes the graph's topics as episodes."""

import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeAlias

from std_srvs.srv import Trigger

from ved_core import messages, topics
from ved_core.errors import DataError
from ved_core.messages import seconds_of
from ved_core.recording import Recordings
from ved_core.topics import Topic
from ved_interfaces.srv import StartRecording
from ved_ros.node import Level, Node, run_node

# Each of these starts with a header.
STAMPED = (
    *topics.observed(gripper=False, joints=False),
    topics.CLOUD,
    topics.ROPE_STATE,
    topics.ROPE_DECISION,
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
# The stages that a frame passes. The wall-clock time at which each published is written too.
TIMED = (topics.COLOR, topics.DEPTH, topics.CLOUD, topics.ROPE_STATE, topics.ROPE_DECISION)
# How many messages of a topic wait while the disk is slow.
BACKLOG = 100
# The most that a killed recorder loses, besides that backlog.
FLUSH_PERIOD = 0.25

Response: TypeAlias = Trigger.Response | StartRecording.Response


class Recorder(Node):
    def __init__(self) -> None:
        super().__init__("recorder")
        folder = Path(self.setting("folder", "", "Where episodes go."))
        self._recordings, self._failure = Recordings(folder, self.any_rig), ""
        reliable = self.setting("reliable", True, "False also hears best-effort publishers.")
        self._static: dict[bytes, Topic] = {}
        if note := self.setting("note", "", "The launch's arguments and model, as JSON."):
            data = messages.serialize(messages.make("std_msgs/String", note))
            self._static[data] = topics.LAUNCH_NOTE
        self._received, sides = 0, self.any_rig.arms
        self._stamped = {*STAMPED, *(t.of(side) for t in STAMPED_BY_ARM for side in sides)}
        self._timed = {*TIMED, *map(topics.ACTION_CHUNK.of, sides)}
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
        self.create_service(Trigger, "recorder/discard", self._on_discard)
        self.every(FLUSH_PERIOD, self._flush)
        self._autostart = self.setting("autostart", False, "Record from start-up to shutdown.")
        if self._autostart:
            print(f"Bag: {(path := self._open(0.0))}", flush=True)
            self.report(Level.OK, f"recording {path}")

    def close(self) -> None:
        """Write what has arrived but is still queued. A camera that goes on cannot hold this up."""
        deadline, self._autostart = time.monotonic() + 3, False
        while self._recordings.current is not None and time.monotonic() < deadline:
            self._received = 0
            if not self.spin_until(lambda: self._received, 0.2):
                break
        if self._recordings.current is not None:
            self._answer(self._recordings.stop, Trigger.Response())

    def _open(self, start: float) -> Path:
        path = self._recordings.start()
        self._start, self._time, self._unwritten = start, start, dict(self._static)
        self._failure = ""
        return path

    def _on_message(self, topic: Topic, data: bytes, info: dict[str, int]) -> None:
        self._received += 1
        if topic in self._sent_once:
            self._static[data] = topic
        if (episode := self._recordings.current) is None:
            return
        if topic in self._sent_once:
            self._unwritten[data] = topic
            return
        stamp = _header_stamp(data) if topic in self._stamped else self._time
        # Before the first /clock the time is zero, which would stretch the bag back to 1970.
        if stamp < self._start or stamp == 0:
            return
        self._time = max(self._time, stamp, self.get_clock().now().nanoseconds / 1e9)
        with self._writing():
            while self._unwritten:
                static_data, static_topic = self._unwritten.popitem()
                episode.write_serialized(self._time, static_topic, static_data)
            episode.write_serialized(self._time, topic, data)
            if topic in self._timed:
                timing = messages.timing_message(topic, stamp, info["source_timestamp"] / 1e9)
                episode.write(self._time, {topics.TIMING: timing})

    def _flush(self) -> None:
        if self._recordings.current is not None:
            with self._writing():
                self._recordings.current.flush()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """End the episode if the disk fails, and the node too if nobody will ask about it."""
        try:
            yield
        except DataError as error:
            self._recordings.stop(finish=False)
            self._failure = str(error)
            self.report(Level.ERROR, self._failure)
            if self._autostart:
                raise

    def _on_start(self, request: StartRecording.Request, response: Response) -> Response:
        return self._answer(partial(self._open, seconds_of(request.start)), response)

    def _on_stop(self, _: Trigger.Request, response: Response) -> Response:
        if self._failure:
            response.message, self._failure = self._failure, ""
            return response
        return self._answer(self._recordings.stop, response)

    def _on_discard(self, _: Trigger.Request, response: Response) -> Response:
        self._failure = ""
        return self._answer(self._recordings.discard, response)

    def _answer(self, action: Callable[[], Path], response: Response) -> Response:
        """Answer with the episode's folder, or with what went wrong."""
        before = self._recordings.current
        try:
            response.message, response.success = str(action()), True
        except (DataError, OSError) as error:
            response.message = str(error)
        if (episode := self._recordings.current) is not None:
            self.report(Level.OK, f"recording {episode.path}")
        elif response.success:
            self.report(Level.OK, "ready")
        elif before is not None:
            self.report(Level.ERROR, response.message)
        return response


def _header_stamp(data: bytes) -> float:
    """Read the stamp without decoding the message. CDR's second byte gives the byte order."""
    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] & 1 else ">iI", data, 4)
    return float(seconds + nanoseconds / 1e9)


def main() -> None:
    run_node(Recorder)


if __name__ == "__main__":
    main()
