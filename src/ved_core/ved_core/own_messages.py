"""The values in ved's own messages. Reading one needs no ROS, since a bag holds its definition."""

import numpy as np

from ved_core.chunks import ActionChunk
from ved_core.errors import DataError
from ved_core.messages import Message, poses_of, seconds_of, stamp_of
from ved_core.rope import SIDES, Decision, Drag, RopeState, Sighting
from ved_core.topics import BASE_FRAME


def chunk_of(message: Message) -> ActionChunk:
    if message.header.frame_id != BASE_FRAME:
        raise DataError(f"A chunk must be in {BASE_FRAME}; got '{message.header.frame_id}'.")
    times = np.array([seconds_of(time) for time in message.times])
    poses = poses_of(message.poses)
    return ActionChunk(stamp_of(message), times, poses, np.array(message.widths), message.symmetric)


def sighting_of(message: Message) -> Sighting:
    """Raise DataError, with the detector's reason, if the frame gave no state."""
    if message.problem:
        raise DataError(message.problem)
    if message.header.frame_id != BASE_FRAME or len(message.seen) != len(message.keypoints):
        raise DataError(f"A rope state must be in {BASE_FRAME}, with `seen` for each keypoint.")
    state = RopeState(_points_of(message.keypoints), _points_of(message.cans))
    return Sighting(state, np.array(message.seen, bool))


def decision_of(message: Message) -> Decision:
    drags = {d.side: Drag(d.keypoint, *_points_of([d.pick, d.place])) for d in message.drags}
    action = {side: drags[side] for side in SIDES if side in drags}
    return Decision(action, _points_of(message.subgoal) if message.subgoal else None)


def _points_of(points: list[Message]) -> np.ndarray:
    return np.reshape([(point.x, point.y) for point in points], (-1, 2))
