"""Videos of a run: the camera's image beside the policy's cloud and predicted path."""

from functools import partial
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from ved_core import messages, topics
from ved_core.cloud_config import CloudConfig
from ved_core.episodes import Episode
from ved_core.messages import Message
from ved_core.poses import invert, make_pose, transform
from ved_core.rig import Rig
from ved_core.topics import Topic
from ved_core.video_files import write_video
from ved_perception.canonicalize import model_from_base

_WIDTH, _HEIGHT = 640, 480
_BACKDROP, _GRID, _PATH = (150, 168, 186), (172, 187, 202), (255, 214, 10)


class Picture:
    """Draws clouds from a viewpoint near the camera's, but closer and a little to one side."""

    def __init__(self, rig: Rig, config: CloudConfig) -> None:
        base_from_camera = rig.camera.base_from_camera.matrix()
        self._base_from_model = invert(model_from_base(config, base_from_camera))
        self._voxel_size = config.voxel_size
        low, high = np.array(rig.workspace.low), np.array(rig.workspace.high)
        centre = np.array([*(low + high)[:2] / 2, rig.table_height + 0.07])
        x, y, _ = base_from_camera[:3, 3] - centre
        yaw, pitch = np.arctan2(y, x) + 0.35, 0.6
        back = np.array([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)])
        right = np.array([-np.sin(yaw), np.cos(yaw), 0])
        axes = np.column_stack([right, np.cross(right, back), -back])
        self._view_from_base = invert(make_pose(centre + 1.15 * max(high - low) * back, axes))
        self._backdrop = np.full((_HEIGHT, _WIDTH, 3), _BACKDROP, np.uint8)
        for axis in (0, 1):
            for value in np.arange(np.ceil(low[axis] * 10), high[axis] * 10 + 1e-6) / 10:
                ends = np.array([low, high])
                ends[:, axis], ends[:, 2] = value, rig.table_height
                self._draw_line(self._backdrop, ends, _GRID, 1)

    def __call__(self, color: np.ndarray, cloud: np.ndarray, path: np.ndarray) -> np.ndarray:
        """Return RGB from an image, its (N, 6) cloud in the model's frame and an (M, 3) path."""
        view = self._backdrop.copy()
        pixels, scales = self._project(transform(self._base_from_model, cloud))
        radii = np.ceil(0.42 * self._voxel_size * scales).astype(int)
        for i in np.argsort(scales):
            rgb = (255 * cloud[i, 3:]).tolist()
            cv2.circle(view, pixels[i].tolist(), int(radii[i]), rgb, cv2.FILLED, cv2.LINE_AA)
        self._draw_line(view, path, _PATH, 2)
        return np.hstack([cv2.resize(color, (_WIDTH, _HEIGHT)), view])

    def _project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return base-frame points' pixels, and the pixels per metre at each."""
        seen = transform(self._view_from_base, points[:, :3])
        scales = 2 * _HEIGHT / np.maximum(seen[:, 2], 0.1)
        pixels = seen[:, :2] * scales[:, None] + (_WIDTH / 2, _HEIGHT / 2)
        return np.rint(pixels).astype(int), scales

    def _draw_line(
        self, image: np.ndarray, points: np.ndarray, color: tuple[int, ...], thickness: int
    ) -> None:
        for start, end in pairwise(self._project(points)[0].tolist()):
            cv2.line(image, start, end, color, thickness, cv2.LINE_AA)


# A video of `Picture`s.
open_video = partial(write_video, size=(2 * _WIDTH, _HEIGHT))


def film_recording(episode: Episode, picture: Picture, path: Path) -> None:
    """Write a video of each recorded frame that has a cloud and a predicted path."""
    wanted = (topics.COLOR, topics.CLOUD, topics.PREDICTED_PATH)
    frames: dict[float, dict[Topic, Message]] = {}
    with open_video(path) as video:
        for topic, message in episode.messages(wanted):
            stamp = messages.stamp_of(message)
            frames.setdefault(stamp, {})[topic] = message
            if len(frames[stamp]) == len(wanted):
                color, cloud, predicted = (frames[stamp][topic] for topic in wanted)
                line = [messages.pose_of(waypoint.pose)[:3, 3] for waypoint in predicted.poses]
                points = messages.points_of(cloud)
                video.send(picture(messages.pixels_of(color), points, np.reshape(line, (-1, 3))))
                frames = {later: parts for later, parts in frames.items() if later > stamp}
