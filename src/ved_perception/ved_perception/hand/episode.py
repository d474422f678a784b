"""Hand episodes: RGB-D with the hand's mask and landmarks, and the gripper that stands for it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ved_core import messages, topics
from ved_core.chunks import STEP
from ved_core.episodes import Episode, EpisodeWriter
from ved_core.errors import DataError
from ved_core.files import whole
from ved_core.frames import Frame, GripperState, Observation, size_of
from ved_core.messages import Message
from ved_core.poses import make_pose, transform
from ved_core.rig import Rig
from ved_perception.hand.landmarks import COUNT, is_tracked
from ved_perception.hand.retarget import Motion, retarget
from ved_perception.hand.slowing import slow_down
from ved_perception.table import levelled, sample_points


def table_calibration(frames: Iterable[Frame], rig: Rig) -> np.ndarray:
    """Return `base_from_camera` as the clouds have it: corrected by the table in these frames."""
    calibration = rig.camera.base_from_camera.matrix()
    fits = [
        levelled(calibration, sample_points(frame), rig.table_height, rig.workspace)
        for frame in frames
    ]
    poses = np.array([pose for pose, found in fits if found] or [calibration])
    rotation = Rotation.from_matrix(poses[:, :3, :3]).mean().as_matrix()
    return make_pose(poses[:, :3, 3].mean(axis=0), rotation)


def in_base_frame(base_from_camera: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    return transform(base_from_camera, landmarks.reshape(-1, 3)).reshape(landmarks.shape)


def write_hand_episode(
    path: Path,
    rig: Rig,
    stamps: np.ndarray,
    landmarks: np.ndarray,
    base_from_camera: np.ndarray,
    views: Iterable[tuple[Frame, np.ndarray | None]],
    *,
    squeeze: bool = True,
) -> Motion:
    """Retarget a recording, slow it, and write it whole. Return the motion as it was written.

    Args:
        landmarks: (T, 21, 3) in the camera's frame, NaN where missing.
        views: Each stamp's frame, and its boolean mask or None. One is held at a time.
        squeeze: As for `retarget`.
    """
    if path.exists():
        raise DataError(f"{path} exists, and an episode is never overwritten.")
    motion = retarget(stamps, in_base_frame(base_from_camera, landmarks), rig, squeeze=squeeze)
    shown, motion = slow_down(stamps, motion, rig.limits)
    with whole(path) as draft, EpisodeWriter(draft, rig) as episode:
        for index, (points, (frame, mask)) in enumerate(zip(landmarks, views, strict=True)):
            if mask is None:
                mask = np.zeros(frame.depth.shape, bool)
            if mask.shape != frame.depth.shape:
                raise DataError(f"The mask is {size_of(mask)} but depth is {size_of(frame.depth)}.")
            for step in np.flatnonzero(shown == index):
                stamp = stamps[0] + STEP * step
                labels = {
                    topics.HAND_LANDMARKS: _landmarks_message(stamp, points),
                    topics.HAND_MASK: messages.mask_message(stamp, mask),
                    topics.WIDTH_COMMAND: messages.width_message(stamp, motion.commands[step]),
                }
                episode.write(stamp, labels)
                gripper = GripperState(motion.poses[step], motion.widths[step])
                episode.write_observation(Observation(replace(frame, stamp=stamp), gripper, None))
    return motion


def read_landmarks(episode: Episode) -> tuple[np.ndarray, np.ndarray]:
    """Return (T,) stamps, and (T, 21, 3) landmarks in the camera's frame, NaN where missing."""
    episode.require(topics.HAND_LANDMARKS)
    found = [message for _, message in episode.messages([topics.HAND_LANDMARKS])]
    return np.array([*map(messages.stamp_of, found)]), np.array([*map(landmarks_of, found)])


def landmarks_of(message: Message) -> np.ndarray:
    if len(message.poses) not in (0, COUNT):
        raise DataError(f"A hand has {COUNT} landmarks; got {len(message.poses)}.")
    points = [(pose.position.x, pose.position.y, pose.position.z) for pose in message.poses]
    return np.array(points) if points else np.full((COUNT, 3), np.nan)


def _landmarks_message(stamp: float, points: np.ndarray) -> Message:
    poses = messages.pose_messages(make_pose(points)) if is_tracked(points) else []
    head = messages.header(stamp, topics.CAMERA_FRAME)
    return messages.make("geometry_msgs/PoseArray", head, poses)
