"""An episode as a few numbers a frame, read in one pass and taken as they are, right or wrong."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from ved_core import messages, topics
from ved_core.assembly import MAX_IMAGE_SKEW, MAX_STATE_GAP, ObservationAssembler
from ved_core.episodes import Episode
from ved_core.errors import DataError
from ved_core.frames import Frame
from ved_core.lens import project
from ved_core.messages import Message
from ved_core.rig import Rig
from ved_core.series import nearest
from ved_perception.hand.episode import landmarks_of, table_calibration
from ved_perception.hand.landmarks import COUNT
from ved_perception.table import levelled, sample_points

# Masks are kept at this stride.
_COARSE = 8
_NO_POSE = np.full((4, 4), np.nan)


@dataclass(frozen=True)
class Timeline:
    """T frames, each with the nearest of every other message. NaN means that there is none.

    Attributes:
        depth_ratios: The median of the readings over the depth that the rig's table has there.
        table_seen: Whether a table was found where the rig has it.
        landmarks: (T, 21, 3) in the camera's frame, or None if this is not a hand episode.
        masked: Whether the hand's mask covers anything.
        on_mask: The share of the landmarks in view that it covers.
    """

    stamps: np.ndarray
    poses: np.ndarray
    widths: np.ndarray
    commands: np.ndarray
    joints: np.ndarray
    depth_ratios: np.ndarray
    table_seen: np.ndarray
    base_from_camera: np.ndarray
    landmarks: np.ndarray | None
    masked: np.ndarray
    on_mask: np.ndarray


def read_timeline(episode: Episode, rig: Rig) -> Timeline:
    camera = topics.observed(gripper=False, joints=False)
    episode.require(*topics.observed(gripper=True, joints=False))
    readers = {
        topics.GRIPPER_POSE: _pose_of,
        topics.GRIPPER_WIDTH: messages.width_of,
        topics.WIDTH_COMMAND: messages.width_of,
        topics.JOINT_STATES: messages.joints_of,
        topics.HAND_LANDMARKS: landmarks_of,
        topics.HAND_MASK: lambda image: messages.mask_of(image)[::_COARSE, ::_COARSE].copy(),
    }
    samples: dict[topics.Topic, list[tuple[float, Any]]] = defaultdict(list)
    assembler, rows = ObservationAssembler(gripper=False, joints=False), []
    for topic, message in episode.messages([*camera, *readers]):
        if topic in readers:
            if (value := readers[topic](message)) is not None:
                samples[topic].append((messages.stamp_of(message), value))
            continue
        assembler.add(topic, message)
        for pair in assembler.ready():
            frame = assembler.observe(*pair).frame
            rows.append((frame.stamp, *_table_in(frame, rig)))
    if len(rows) < 2:
        raise DataError(f"A demonstration needs at least two frames; this has {len(rows)}.")
    stamps, ratios, table_seen = map(np.array, zip(*rows, strict=True))

    def at_frames(topic: topics.Topic, missing: Any, within: float = MAX_STATE_GAP / 2) -> Any:
        return _nearest(samples[topic], stamps, missing, within)

    landmarks = at_frames(topics.HAND_LANDMARKS, np.full((COUNT, 3), np.nan), MAX_IMAGE_SKEW)
    masks = at_frames(topics.HAND_MASK, np.zeros((1, 1), bool), MAX_IMAGE_SKEW)
    return Timeline(
        stamps=stamps,
        poses=np.array(at_frames(topics.GRIPPER_POSE, _NO_POSE)),
        widths=np.array(at_frames(topics.GRIPPER_WIDTH, np.nan)),
        commands=np.array(at_frames(topics.WIDTH_COMMAND, np.nan)),
        joints=np.array(at_frames(topics.JOINT_STATES, np.full(6, np.nan))),
        depth_ratios=ratios,
        table_seen=table_seen,
        base_from_camera=table_calibration([frame], rig),
        landmarks=np.array(landmarks) if episode.count(topics.HAND_LANDMARKS) else None,
        masked=np.array([mask.any() for mask in masks]),
        on_mask=np.array([_on_mask(*pair, frame) for pair in zip(landmarks, masks, strict=True)]),
    )


def _pose_of(message: Message) -> np.ndarray:
    if (name := message.header.frame_id) != topics.BASE_FRAME:
        raise DataError(f"The gripper's pose must be in {topics.BASE_FRAME}; it is in '{name}'.")
    try:
        return messages.pose_of(message.pose)
    except DataError:
        return _NO_POSE


def _nearest(
    samples: Sequence[tuple[float, Any]], stamps: np.ndarray, missing: Any, within: float
) -> list[Any]:
    times, values = zip(*sorted([(-np.inf, missing), *samples], key=itemgetter(0)), strict=True)
    return [
        values[index] if abs(times[index] - stamp) <= within else missing
        for index, stamp in zip(nearest(np.array(times), stamps), stamps, strict=True)
    ]


def _table_in(frame: Frame, rig: Rig) -> tuple[float, bool]:
    """Return the frame's depth ratio, and whether it shows the table."""
    points, camera = sample_points(frame), rig.camera.base_from_camera.matrix()
    rays = points @ camera[:3, :3].T
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = rays[:, 2] / (rig.table_height - camera[2, 3])
        hits = camera[:2, 3] + rays[:, :2] / ratios[:, None]
    inside = (hits >= rig.workspace.low[:2]) & (hits <= rig.workspace.high[:2])
    ratios = ratios[inside.all(axis=1) & (ratios > 0)]
    found = levelled(camera, points, rig.table_height, rig.workspace)[1]
    return float(np.median(ratios)) if len(ratios) else np.nan, found


def _on_mask(landmarks: np.ndarray, mask: np.ndarray, frame: Frame) -> float:
    cells = np.rint(project(landmarks[landmarks[:, 2] > 0], frame.intrinsics) / _COARSE)
    u, v = cells[((cells >= 0) & (cells < mask.shape[::-1])).all(axis=1)].astype(int).T
    return float(mask[v, u].mean()) if len(u) > COUNT / 2 else np.nan
