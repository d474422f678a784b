"""A running RealSense camera or file, as frames."""

import time
from collections import deque
from collections.abc import Callable
from itertools import product
from typing import Any

from ved_core.errors import DataError
from ved_core.frames import Frame
from ved_perception.realsense.conversion import HostClock, describe, frame_of
from ved_perception.realsense.devices import rs
from ved_perception.realsense.settings import RealSenseSettings
from ved_perception.realsense.sources import File, Live

# A camera's first frames are dropped for this long, while its exposure settles.
SETTLING = 0.5
# How long a camera may give no usable frame: when it starts, and later.
START_TIMEOUT, STALL_TIMEOUT = 10.0, 1.0
# How many frames of one stream wait for the other's.
_WAITING = 4


class CameraLost(DataError):
    """The camera stalled or was unplugged. Close it, and open it again."""


class RealSense:
    """One camera or file, from when it is opened until it ends or is lost.

    Args:
        now: The host's clock. A file's frames keep the file's stamps.

    Attributes:
        ended: Whether a file has been played to its end.
        received: How many colour and depth images came. Those with no partner are dropped.
    """

    def __init__(self, settings: RealSenseSettings, now: Callable[[], float] = time.time) -> None:
        try:
            self._source = File(settings.file) if settings.file else Live(settings)
            self.serial: str = self._source.device.get_info(rs.camera_info.serial_number)
        except RuntimeError as error:
            if settings.file:
                raise DataError(
                    f"{settings.file} is no RealSense recording: {error}. "
                    "A ROS bag goes through `ved import bag`."
                ) from None
            raise CameraLost(f"The camera does not start; is it in use? {error}") from None
        self._now, self._clock, self._live = now, HostClock(), not settings.file
        self._colors: deque[Any] = deque(maxlen=_WAITING)
        self._depths: deque[Any] = deque(maxlen=_WAITING)
        self.ended, self.description, self.warning = False, "", ""
        self.received = self.paired = 0
        self._deadline, self._settled = time.monotonic() + START_TIMEOUT, 0.0

    def read(self) -> Frame | None:
        """Return the next frame, or None if there is none yet. It waits a tenth of a second."""
        try:
            images = self._source.poll()
        except RuntimeError as error:
            raise CameraLost(f"The camera was disconnected: {error}") from None
        if pairs := [pair for image in images if (pair := self._pair(image))]:
            frame = self._convert(*pairs[-1])
            self._deadline = time.monotonic() + (STALL_TIMEOUT if self._live else START_TIMEOUT)
            return frame
        if self._source.ended:
            return self._end()
        if time.monotonic() > self._deadline:
            apart = " Its colour and depth are never of one time." * (self.received > 2 * _WAITING)
            raise CameraLost(f"The camera gives no frames.{'' if self.paired else apart}")
        return None

    def close(self) -> None:
        self._source.close()

    def _pair(self, image: Any) -> tuple[Any, Any] | None:
        """Pair by time, as the SDK also makes sets of a new image and the other stream's last."""
        self.received += 1
        is_color = image.profile.stream_type() == rs.stream.color
        own, others = (self._colors, self._depths) if is_color else (self._depths, self._colors)
        half_period_ms = 500 / image.profile.fps()
        for other in others:
            if _skew_ms(other, image) <= half_period_ms:
                while others.popleft() is not other:
                    pass
                self.paired += 1
                own.clear()
                return (image, other) if is_color else (other, image)
        own.append(image)
        return None

    def _convert(self, color: Any, depth: Any) -> Frame | None:
        stamp, self.description = color.timestamp / 1000, describe(color, depth)
        if self._live:
            stamp = self._clock.stamp(stamp, color.frame_timestamp_domain.name, self._now())
            self._settled = self._settled or time.monotonic() + SETTLING
            if time.monotonic() < self._settled:
                return None
        return frame_of(color, depth, self._source.extrinsics(color, depth), stamp)

    def _end(self) -> Frame | None:
        self.ended = True
        if self.paired:
            return None
        if self.received > _WAITING or not (self._colors and self._depths):
            raise DataError(f"Of the file's {self.received} images, no two are of one time.")
        # A file of so few images is a still picture, in which timing matters little.
        color, depth = min(product(self._colors, self._depths), key=lambda pair: _skew_ms(*pair))
        self.warning = (
            f"The file's nearest colour and depth are {_skew_ms(color, depth):.0f} ms apart."
        )
        self.paired = 1
        return self._convert(color, depth)


def _skew_ms(one: Any, other: Any) -> float:
    return abs(one.timestamp - other.timestamp)
