"""Joins messages that arrive separately, live or from a bag, into observations."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from ved_core import messages, topics
from ved_core.chunks import STEP
from ved_core.errors import DataError
from ved_core.frames import STAMP_TOLERANCE, Frame, GripperState, Observation
from ved_core.messages import Message
from ved_core.motion import interpolate
from ved_core.topics import Topic

T = TypeVar("T")

# Colour and depth belong together within half a frame at 30 Hz.
MAX_IMAGE_SKEW = 0.016
# A state is not interpolated across a longer silence, and a frame waits no longer for one.
MAX_STATE_GAP = 0.5


class History(Generic[T]):
    """The recent values of one topic, interpolated but never extrapolated."""

    def __init__(self, topic: Topic, blend: Callable[[T, T, float], T]) -> None:
        self._topic, self._blend = topic, blend
        # Eight seconds from an arm that reports at 500 Hz.
        self._samples: deque[tuple[float, T]] = deque(maxlen=4000)

    def add(self, stamp: float, value: T) -> None:
        if self._samples and stamp < self._samples[-1][0]:
            self._samples.clear()
        self._samples.append((stamp, value))

    def forget_if_after(self, stamp: float) -> None:
        if self.reaches(stamp):
            self._samples.clear()

    def reaches(self, stamp: float) -> bool:
        return bool(self._samples) and self._samples[-1][0] >= stamp - STAMP_TOLERANCE

    def at(self, stamp: float) -> T:
        index = bisect_left(self._samples, stamp - STAMP_TOLERANCE, key=lambda sample: sample[0])
        if index < len(self._samples):
            end, after = self._samples[index]
            if end <= stamp + STAMP_TOLERANCE:
                return after
            start, before = self._samples[index - 1]
            if index > 0 and end - start <= MAX_STATE_GAP:
                return self._blend(before, after, (stamp - start) / (end - start))
        raise DataError(f"There is no {self._topic.name} for the frame at {stamp:.3f} s.")


class EveryStep:
    """Called with each frame's stamp in turn, it says which frames to keep for one every STEP."""

    def __init__(self) -> None:
        self._due = -np.inf

    def __call__(self, stamp: float) -> bool:
        if keep := bool(stamp >= self._due - MAX_IMAGE_SKEW):
            self._due = (self._due if stamp < self._due + STEP else stamp) + STEP
        return keep


def lerp(before: np.ndarray, after: np.ndarray, fraction: float) -> np.ndarray:
    return before + fraction * (after - before)


class ObservationAssembler:
    """Pairs colour with depth, undistorts them, and interpolates the robot's state to them."""

    def __init__(self, *, gripper: bool, joints: bool) -> None:
        self._poses = History(topics.GRIPPER_POSE, interpolate)
        self._widths = History(topics.GRIPPER_WIDTH, lerp)
        self._joints = History(topics.JOINT_STATES, lerp)
        self._needed = [self._poses, self._widths] * gripper + [self._joints] * joints
        self._info: Message = None
        self._images: dict[Topic, deque[Message]] = {
            topic: deque(maxlen=30) for topic in (topics.COLOR, topics.DEPTH)
        }
        self._pairs: deque[tuple[Message, Message]] = deque()
        self._newest = dict.fromkeys(self._images, -np.inf)

    def add(self, topic: Topic, message: Message) -> None:
        """Take a message from one of `topics.observed`."""
        stamp = messages.stamp_of(message)
        if topic == topics.CAMERA_INFO:
            self._info = message
        elif topic == topics.GRIPPER_POSE:
            if message.header.frame_id != topics.BASE_FRAME:
                raise DataError(
                    f"{topic.name} must be in {topics.BASE_FRAME}; "
                    f"it is in '{message.header.frame_id}'."
                )
            self._poses.add(stamp, messages.pose_of(message.pose))
        elif topic == topics.GRIPPER_WIDTH:
            self._widths.add(stamp, np.array(messages.width_of(message)))
        elif topic == topics.JOINT_STATES:
            if (joints := messages.joints_of(message)) is not None:
                self._joints.add(stamp, joints)
        else:
            if stamp < self._newest[topic]:
                self._rewind((stamp + self._newest[topic]) / 2)
            self._newest[topic] = stamp
            self._add_image(topic, message)

    def ready(self, *, flush: bool = False) -> list[tuple[Message, Message]]:
        """Remove and return the (colour, depth) pairs that have no more to wait for."""
        pairs = []
        while self._pairs:
            stamp = messages.stamp_of(self._pairs[0][0])
            complete = self._info is not None and all(h.reaches(stamp) for h in self._needed)
            overdue = abs(messages.stamp_of(self._pairs[-1][0]) - stamp) > MAX_STATE_GAP
            if not (complete or overdue or flush):
                break
            pairs.append(self._pairs.popleft())
        return pairs

    def observe(self, color: Message, depth: Message) -> Observation:
        """Return a pair's observation, or raise if something that it needs is missing or wrong."""
        if self._info is None:
            raise DataError(f"There is no {topics.CAMERA_INFO.name}.")
        stamp = messages.stamp_of(color)
        images = messages.pixels_of(color), messages.pixels_of(depth)
        frame = Frame(stamp, *images, messages.intrinsics_of(self._info))
        if lens := messages.lens_of(self._info):
            frame = lens.undistort(frame)
        gripper = None
        if self._poses in self._needed:
            gripper = GripperState(self._poses.at(stamp), float(self._widths.at(stamp)))
        joints = self._joints.at(stamp) if self._joints in self._needed else None
        return Observation(frame, gripper, joints)

    def _rewind(self, middle: float) -> None:
        """Time has gone back past `middle`, as when a bag loops. Keep only what came since."""
        self._newest = dict.fromkeys(self._images, -np.inf)
        self._pairs.clear()
        for images in self._images.values():
            images.clear()
        for history in self._needed:
            history.forget_if_after(middle)

    def _add_image(self, topic: Topic, image: Message) -> None:
        others = self._images[topics.DEPTH if topic == topics.COLOR else topics.COLOR]
        for index, other in enumerate(others):
            if abs(messages.stamp_of(other) - messages.stamp_of(image)) <= MAX_IMAGE_SKEW:
                self._pairs.append((image, other) if topic == topics.COLOR else (other, image))
                self._images[topic].clear()
                for _ in range(index + 1):
                    others.popleft()
                return
        self._images[topic].append(image)
        if all(len(waiting) == waiting.maxlen for waiting in self._images.values()):
            skew = min(abs(messages.stamp_of(other) - messages.stamp_of(image)) for other in others)
            raise DataError(
                f"Colour and depth are stamped {1000 * skew:.0f} ms apart, and a pair may differ "
                f"by {1000 * MAX_IMAGE_SKEW:.0f} ms. Have the camera's driver synchronise them."
            )
