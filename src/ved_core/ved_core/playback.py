"""An episode's frames, and each of its arms' motion."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ved_core import messages, topics
from ved_core.assembly import MAX_STATE_GAP, ObservationAssembler
from ved_core.episodes import Episode
from ved_core.errors import DataError
from ved_core.frames import Frame


@dataclass(frozen=True)
class Motion:
    """An arm's (T,) stamps in order, (T, 6) joints and (T,) widths."""

    stamps: np.ndarray
    joints: np.ndarray
    widths: np.ndarray

    def covers(self, stamp: float) -> bool:
        return bool(np.abs(self.stamps - stamp).min() <= MAX_STATE_GAP / 2)

    def at(self, stamp: float) -> tuple[np.ndarray, float]:
        joints = [np.interp(stamp, self.stamps, joint) for joint in self.joints.T]
        return np.array(joints), float(np.interp(stamp, self.stamps, self.widths))


def read_motions(episode: Episode, sides: list[str]) -> dict[str, Motion]:
    kinds = (topics.JOINT_STATES, topics.GRIPPER_WIDTH)
    origins = {kind.of(side): (kind, side) for kind in kinds for side in sides}
    episode.require(*origins)
    rows: dict[topics.Topic, list[list[float]]] = {topic: [] for topic in origins}
    for topic, message in episode.messages(origins):
        kind, side = origins[topic]
        if kind == topics.GRIPPER_WIDTH:
            rows[topic].append([messages.stamp_of(message), messages.width_of(message)])
        elif (angles := messages.joints_of(message, side)) is not None:
            rows[topic].append([messages.stamp_of(message), *angles])
    for topic, values in rows.items():
        if not values or not np.isfinite(values).all():
            raise DataError(
                f"In {episode.path}, {topic.name} lacks the arm's joints, or is not finite."
            )
    motions = {}
    for side in sides:
        joints, widths = (np.array(sorted(rows[kind.of(side)])) for kind in kinds)
        motions[side] = Motion(joints[:, 0], joints[:, 1:], np.interp(joints[:, 0], *widths.T))
    return motions


def read_frames(
    episode: Episode, wanted: Callable[[float], bool] = lambda _: True
) -> Iterator[Frame]:
    """Yield the undistorted frames whose stamps are `wanted`. The others are not decoded."""
    camera = topics.observed(gripper=False, joints=False)
    episode.require(*camera)
    assembler = ObservationAssembler(gripper=False, joints=False)
    for topic, message in episode.messages(camera):
        assembler.add(topic, message)
        for color, depth in assembler.ready():
            if wanted(messages.stamp_of(color)):
                yield assembler.observe(color, depth).frame
