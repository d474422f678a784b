"""Reads a bag once, from end to end, into a Log."""

from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from zlib import crc32

import numpy as np
from tqdm import tqdm

from ved_core import messages, topics
from ved_core.chunks import STEP
from ved_core.errors import DataError
from ved_core.frames import STAMP_TOLERANCE
from ved_core.messages import Message
from ved_core.own_messages import chunk_of, decision_of, sighting_of
from ved_core.rope import RopeState
from ved_core.topics import Topic
from ved_experiments.bag_diagnosis.log import WARN, ArmLog, Complaint, Log, RopeStep, Stop
from ved_experiments.bag_diagnosis.masking import MaskCheck
from ved_experiments.bag_diagnosis.samples import ARM, CAMERA
from ved_experiments.bag_diagnosis.source import Source
from ved_perception.image_messages import RAW, plain_image

# Seconds between the frames whose masks are rendered, and between the chunks that are kept whole.
MASK_PERIOD, PLAN_PERIOD = 0.5, 0.75
# `lite`'s, for a bag that does not say.
_REPLAN_PERIOD = 0.8
# Texts can hold stamps and measurements, so only this many different ones are kept.
_MOST_TEXTS = 200
_STRIDE_PX = 8


def read_log(source: Source) -> Log:
    reader, bag = _Reader(source), source.bag
    total = sum(bag.counts[name] for name in source.roles)
    progress = {"total": total, "unit": "message", "mininterval": 1, "delay": 1}
    for time, name, data in tqdm(bag.serialized(source.roles), "Reading", **progress):
        try:
            reader.add(time, *source.roles[name], bag.decode(name, data))
        except DataError as error:
            _count(reader.log.unreadable, f"{name}: {error}")
    with suppress(DataError):
        reader.check_masks(np.inf)
    if not len(reader.log.frames):
        reasons = (bag.shortfall, *reader.log.unreadable)
        raise DataError(f"No image in {bag.path} can be read. {next(filter(None, reasons), '')}")
    return reader.log


class _Reader:
    def __init__(self, source: Source) -> None:
        self.log = Log(source, {side: ArmLog() for side in source.sides})
        self._replan_period = source.note.replan_period or (
            STEP if self.log.is_rope else _REPLAN_PERIOD
        )
        self._taken = dict.fromkeys(source.sides, -np.inf)
        self._idle = dict.fromkeys(source.sides, False)
        self._faults = dict.fromkeys(source.sides, "")
        self._ropes: deque[tuple[float, RopeState]] = deque(maxlen=100)
        can_mask = source.rig and source.has(topics.JOINT_STATES)
        self._masker = MaskCheck(source.rig) if source.rig and can_mask else None
        self._sampler, self._masked = source.sampler(self._is_due), 0.0
        self._handlers: dict[Topic, Callable[[float, str, Message], None]] = {
            topics.COLOR: self._on_color,
            topics.DEPTH: self._on_depth,
            topics.GRIPPER_POSE: self._on_pose,
            topics.GRIPPER_WIDTH: self._on_width,
            topics.WIDTH_COMMAND: self._on_width_command,
            topics.CLOUD: self._on_cloud,
            topics.ACTION_CHUNK: self._on_chunk,
            topics.ARM_STATUS: self._on_status,
            topics.ROPE_STATE: self._on_rope,
            topics.ROPE_DECISION: self._on_decision,
            topics.TASK_STATUS: lambda _, __, score: setattr(self.log, "score", score),
        }

    def add(self, time: float, kind: Topic, side: str, message: Message) -> None:
        stamp = messages.stamp_of(message)
        if kind == topics.TIMING:
            self.log.published[message.source].add(stamp, messages.seconds_of(message.time_ref))
        elif kind == topics.DIAGNOSTICS:
            for status in message.status:
                self._on_report(stamp or time, status)
        else:
            self.log.arrivals[kind.of(side)].add(stamp, time)
            if kind in self._handlers:
                self._handlers[kind](stamp, side, message)
            if kind in (*CAMERA, *ARM):
                self._sampler.add(kind, side, message)
            if kind == topics.COLOR:
                self.check_masks(stamp)

    def check_masks(self, now: float) -> None:
        for sample in self._sampler.due(now):
            if self._masker and (found := self._masker(sample)):
                shares = found.mask.mean(), found.on_robot, found.behind
                self.log.masks.add(sample.frame.stamp, *shares)

    def _is_due(self, stamp: float) -> bool:
        if is_due := abs(stamp - self._masked) >= MASK_PERIOD - STAMP_TOLERANCE:
            self._masked = stamp
        return is_due

    def _on_color(self, stamp: float, _: str, image: Message) -> None:
        pixels = _thumbnail(image, depth=False)
        self.log.colors.add(stamp, pixels.mean(), crc32(pixels.data))

    def _on_depth(self, stamp: float, _: str, image: Message) -> None:
        pixels = _thumbnail(image, depth=True)
        readings = np.isfinite(pixels) & (pixels > 0)
        self.log.depths.add(stamp, readings.mean(), crc32(pixels.data))

    def _on_pose(self, stamp: float, side: str, message: Message) -> None:
        p, q = message.pose.position, message.pose.orientation
        if np.isfinite(values := (p.x, p.y, p.z, q.x, q.y, q.z, q.w)).all():
            self.log.arms[side].path.add(stamp, *values)

    def _on_width(self, stamp: float, side: str, message: Message) -> None:
        self.log.arms[side].widths.add(stamp, messages.width_of(message))

    def _on_width_command(self, stamp: float, side: str, message: Message) -> None:
        self.log.arms[side].width_commands.add(stamp, messages.width_of(message))

    def _on_cloud(self, stamp: float, _: str, cloud: Message) -> None:
        self.log.clouds.add(stamp, cloud.width * cloud.height)

    def _on_chunk(self, stamp: float, side: str, message: Message) -> None:
        """Take chunks as the arm's executor does."""
        arm, period = self.log.arms[side], self._replan_period
        arm.chunks.add(stamp, len(message.poses))
        is_wanted = stamp - self._taken[side] >= period - STAMP_TOLERANCE
        if not (message.poses and is_wanted) or self._idle[side]:
            return
        self._taken[side], chunk = stamp, chunk_of(message)
        if not len(chunk.poses) == len(chunk):
            raise DataError("A chunk's times and poses differ in number.")
        # It arrives about a step after its frame, and the arm aims one step ahead.
        ahead = chunk.times - stamp - 1.5 * STEP
        for index in np.flatnonzero((ahead > 0) & (ahead <= period)):
            arm.targets.add(chunk.times[index], *chunk.poses[index, :3, 3], stamp)
        if not self.log.is_rope and (not arm.plans or stamp - arm.plans[-1].stamp >= PLAN_PERIOD):
            arm.plans.append(chunk)

    def _on_status(self, stamp: float, side: str, status: Message) -> None:
        self.log.arms[side].status.add(stamp, status.running)
        self._idle[side] = not status.running
        if not status.running:
            self._taken[side] = -np.inf
        if status.fault not in ("", self._faults[side]) and len(self.log.stops) < _MOST_TEXTS:
            self.log.stops.append(Stop(stamp, side, status.fault))
        self._faults[side] = status.fault

    def _on_rope(self, stamp: float, _: str, message: Message) -> None:
        if message.problem or not len(message.seen):
            self.log.rope_states.add(stamp, 0.0)
            _count(self.log.rope_problems, message.problem)
            return
        self.log.last_rope = stamp, sighting_of(message).state
        self._ropes.append(self.log.last_rope)
        self.log.rope_states.add(stamp, np.mean(message.seen))

    def _on_decision(self, stamp: float, _: str, message: Message) -> None:
        states = (state for time, state in self._ropes if abs(time - stamp) <= STAMP_TOLERANCE)
        self.log.rope_steps.append(RopeStep(stamp, next(states, None), decision_of(message)))

    def _on_report(self, stamp: float, status: Message) -> None:
        log, key = self.log, (status.name, status.message)
        if status.level < WARN:
            log.standing.pop(status.name, None)
            return
        new = Complaint(status.name, status.level, status.message, stamp, stamp)
        complaint = log.standing[status.name] = log.complaints.get(key, new)
        complaint.last = stamp
        if len(log.complaints) < _MOST_TEXTS:
            log.complaints[key] = complaint


def _thumbnail(image: Message, *, depth: bool) -> np.ndarray:
    plain = image if image.__msgtype__ == RAW else plain_image(image, depth=depth)
    return np.ascontiguousarray(messages.pixels_of(plain)[::_STRIDE_PX, ::_STRIDE_PX])


def _count(texts: Counter[str], text: str) -> None:
    texts[text if text in texts or len(texts) < _MOST_TEXTS else "Other reasons."] += 1
