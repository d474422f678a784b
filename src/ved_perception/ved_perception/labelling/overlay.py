"""Videos that show what was found in a recording."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from ved_core import messages, topics
from ved_core.episodes import Episode
from ved_core.frames import Frame, Intrinsics
from ved_core.lens import project
from ved_core.poses import invert, transform
from ved_core.video_files import write_video
from ved_perception.cer import FINGER_LENGTH
from ved_perception.hand.episode import landmarks_of
from ved_perception.hand.landmarks import BONES
from ved_perception.labelling.tracking import Moment

_MASK, _HAND, _UNUSED, _GRIPPER = (40, 120, 255), (255, 255, 255), (255, 60, 60), (255, 214, 10)
_HEIGHT = 480
_WRITTEN = (
    topics.CAMERA_INFO, topics.COLOR, topics.HAND_MASK, topics.HAND_LANDMARKS,
    topics.GRIPPER_POSE, topics.GRIPPER_WIDTH,
)  # fmt: skip


def film_label(episode: Episode, base_from_camera: np.ndarray, path: Path) -> None:
    """Write a labelled episode as training will read it: mask, landmarks and gripper."""
    _film(_labelled(episode, invert(base_from_camera)), path)


def film_hands(frames: Iterable[Frame], moments: list[Moment], path: Path) -> None:
    """Write a recording that gave no episode. A hand that could not be used is red."""

    def pictures() -> Iterator[tuple[np.ndarray, str]]:
        for frame, moment in zip(frames, moments, strict=True):
            picture = frame.color.copy()
            for hand in moment.hands:
                color = _HAND if hand.working else _UNUSED
                _draw(picture, hand.sighting.pixels[np.array(BONES)], color, 1)
            yield picture, f"{frame.stamp - moments[0].stamp:.1f} s   hands {len(moment.working)}"

    _film(pictures(), path)


def _labelled(episode: Episode, camera_from_base: np.ndarray) -> Iterator[tuple[np.ndarray, str]]:
    step = {}
    for topic, message in episode.messages(_WRITTEN):
        step[topic] = message
        if len(step) < len(_WRITTEN):
            continue
        info, color, mask, landmarks, pose, width = map(step.pop, _WRITTEN)
        camera, picture = messages.intrinsics_of(info), messages.pixels_of(color).copy()
        masked = messages.mask_of(mask)
        picture[masked] = 0.55 * picture[masked] + 0.45 * np.array(_MASK)
        points, gap = landmarks_of(landmarks), messages.width_of(width)
        if tracked := np.isfinite(points).all():
            _draw(picture, project(points, camera)[np.array(BONES)], _HAND, 1)
        gripper = camera_from_base @ messages.pose_of(pose.pose)
        _draw(picture, _gripper_lines(gripper, gap, camera), _GRIPPER, 2)
        yield picture, f"width {1000 * gap:.0f} mm{'' if tracked else '   bridged'}"


def _gripper_lines(pose: np.ndarray, width: float, camera: Intrinsics) -> np.ndarray:
    corners = np.array([(-1, 0, 0), (-1, 0, -1), (1, 0, -1), (1, 0, 0), (0, 0, -1), (0, 0, -1.5)])
    pixels = project(transform(pose, corners * (width / 2, 0, FINGER_LENGTH)), camera)
    return pixels[np.array([(0, 1), (1, 2), (2, 3), (4, 5)])]


def _draw(picture: np.ndarray, lines: np.ndarray, color: tuple[int, ...], weight: int) -> None:
    thickness = max(1, round(weight * len(picture) / _HEIGHT))
    cv2.polylines(
        picture, list(np.rint(lines).astype(np.int32)), False, color, thickness, cv2.LINE_AA
    )


def _film(pictures: Iterator[tuple[np.ndarray, str]], path: Path) -> None:
    first = next(pictures)
    height, width, _ = first[0].shape
    size = 16 * max(1, round(width * _HEIGHT / height / 16)), _HEIGHT
    with write_video(path, size) as video:
        for index, (picture, caption) in enumerate(chain([first], pictures)):
            picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
            picture[-28:] = picture[-28:] // 3
            text, font = f"frame {index}   {caption}", cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(picture, text, (8, _HEIGHT - 9), font, 0.55, _HAND, 1, cv2.LINE_AA)
            video.send(picture)
