"""Chosen frames of a bag, each with every arm's state at its stamp."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ved_core import messages, topics
from ved_core.assembly import MAX_STATE_GAP, History, ObservationAssembler, lerp
from ved_core.errors import DataError
from ved_core.frames import Frame, GripperState, Observation
from ved_core.messages import Message
from ved_core.motion import interpolate
from ved_core.topics import Topic
from ved_perception.image_messages import plain_image

CAMERA = (topics.COLOR, topics.DEPTH, topics.CAMERA_INFO)
ARM = (topics.JOINT_STATES, topics.GRIPPER_POSE, topics.GRIPPER_WIDTH)


@dataclass(frozen=True)
class Sample:
    """An observation lacks the gripper or the joints where the bag does."""

    frame: Frame
    arms: Mapping[str, Observation]


class _ArmHistory:
    def __init__(self) -> None:
        self.joints = History(topics.JOINT_STATES, lerp)
        self.poses = History(topics.GRIPPER_POSE, interpolate)
        self.widths = History(topics.GRIPPER_WIDTH, lerp)

    def observation(self, frame: Frame) -> Observation:
        gripper = joints = None
        with suppress(DataError):
            gripper = GripperState(self.poses.at(frame.stamp), float(self.widths.at(frame.stamp)))
        with suppress(DataError):
            joints = self.joints.at(frame.stamp)
        return Observation(frame, gripper, joints)


class Sampler:
    """Takes a bag's messages in order. Only the frames that are `wanted` are decoded."""

    def __init__(
        self, sides: list[str], wanted: Callable[[float], bool], info: Message, *, has_depth: bool
    ) -> None:
        self._no_depth = None if has_depth else np.zeros((info.height, info.width), np.uint16)
        self._wanted, self._arms = wanted, {side: _ArmHistory() for side in sides}
        self._assembler = ObservationAssembler(gripper=False, joints=False)
        self._assembler.add(topics.CAMERA_INFO, info)
        self._waiting: deque[tuple[Message, Message]] = deque()

    def add(self, kind: Topic, side: str, message: Message) -> None:
        stamp = messages.stamp_of(message)
        if kind in CAMERA:
            self._assembler.add(kind, message)
            if kind == topics.COLOR and self._no_depth is not None:
                blank = messages.image_message(message.header, self._no_depth)
                self._assembler.add(topics.DEPTH, blank)
            pairs = self._assembler.ready()
            self._waiting += (pair for pair in pairs if self._wanted(messages.stamp_of(pair[0])))
        elif kind == topics.GRIPPER_POSE:
            self._arms[side].poses.add(stamp, messages.pose_of(message.pose))
        elif kind == topics.GRIPPER_WIDTH:
            self._arms[side].widths.add(stamp, np.array(messages.width_of(message)))
        elif (joints := messages.joints_of(message, side)) is not None:
            self._arms[side].joints.add(stamp, joints)

    def due(self, now: float = np.inf) -> Iterator[Sample]:
        """Yield the samples whose arms' states have had time to come, by a frame's stamp `now`."""
        while self._waiting and abs(now - messages.stamp_of(self._waiting[0][0])) > MAX_STATE_GAP:
            color, depth = self._waiting.popleft()
            images = plain_image(color, depth=False), plain_image(depth, depth=True)
            frame = self._assembler.observe(*images).frame
            yield Sample(frame, {side: arm.observation(frame) for side, arm in self._arms.items()})
