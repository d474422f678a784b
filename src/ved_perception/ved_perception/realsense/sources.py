"""Where the SDK's frames come from. The SDK raises RuntimeError for whatever goes wrong."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from ved_core.errors import DataError
from ved_perception.realsense.devices import live_config, rs
from ved_perception.realsense.settings import RealSenseSettings

_POLL_MS = 100


class Live:
    ended = False

    def __init__(self, settings: RealSenseSettings) -> None:
        context = rs.context()
        config, self._pipeline = live_config(context, settings), rs.pipeline(context)
        self.device = self._pipeline.start(config).get_device()
        self._last: dict[Any, float] = {}

    def poll(self) -> list[Any]:
        """Return the new frames. A set may hold a stream's last frame again."""
        arrived, frames = self._pipeline.try_wait_for_frames(_POLL_MS)
        if not arrived:
            return []
        new = [f for f in frames if self._last.get(f.profile.stream_type()) != f.timestamp]
        self._last |= {frame.profile.stream_type(): frame.timestamp for frame in new}
        return new

    def extrinsics(self, color: Any, depth: Any) -> Any:
        return depth.profile.get_extrinsics_to(color.profile)

    def close(self) -> None:
        # A pipeline whose own restart failed is stopped already.
        with suppress(RuntimeError):
            self._pipeline.stop()


class File:
    """Plays each stream by itself and never skips, where a pipeline loses frames by chance."""

    def __init__(self, path: Path) -> None:
        self.ended = False
        self._streams = [_Stream(path, kind) for kind in (rs.stream.color, rs.stream.depth)]
        self.device = self._streams[0].device
        (_, color), (_, depth) = (_find(self.device, k) for k in (rs.stream.color, rs.stream.depth))
        self._extrinsics = depth.get_extrinsics_to(color)

    def poll(self) -> list[Any]:
        """Return the next frame of the stream that is behind."""
        playing = [stream for stream in self._streams if not stream.ended]
        self.ended = not playing
        return min(playing, key=lambda stream: stream.time).poll() if playing else []

    def extrinsics(self, color: Any, depth: Any) -> Any:
        return self._extrinsics

    def close(self) -> None:
        for stream in self._streams:
            stream.close()


class _Stream:
    def __init__(self, path: Path, kind: Any) -> None:
        self.ended, self.time, self._context = False, float("-inf"), rs.context()
        self.device = self._context.load_device(str(path))
        self._sensor, profile = _find(self.device, kind)
        self._queue = rs.frame_queue(4, keep_frames=True)
        self.device.set_real_time(False)
        self._sensor.open(profile)
        self._started = False

    def poll(self) -> list[Any]:
        """No frame comes at the end of a file, as in a stall. Only its status tells them apart."""
        if not self._started:
            # By name, or the queue is taken for a Python callback and blocks holding the GIL.
            self._sensor.start(queue=self._queue)
            self._started = True
        stopped = self.device.current_status() == rs.playback_status.stopped
        arrived, frame = self._queue.try_wait_for_frame(_POLL_MS)
        self.ended = stopped and not arrived
        self.time = frame.timestamp if arrived else self.time
        return [frame] if arrived else []

    def close(self) -> None:
        # A reader that waits on the full queue could not be stopped.
        self.device.set_real_time(True)
        while self._queue.poll_for_frame():
            pass
        with suppress(RuntimeError):
            self._sensor.stop()
        with suppress(RuntimeError):
            self._sensor.close()


def _find(device: Any, kind: Any) -> tuple[Any, Any]:
    for sensor in device.sensors:
        for profile in sensor.profiles:
            if profile.stream_type() == kind:
                return sensor, profile
    raise DataError(f"{device.file_name()} has no {kind.name} stream.")
