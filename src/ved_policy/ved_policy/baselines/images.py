"""Episodes as small images at 10 Hz, cached so that no frame is decoded twice."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ved_core.cache import cache_folder, load_arrays, save_arrays
from ved_core.episodes import Episode
from ved_core.errors import DataError
from ved_core.frames import Intrinsics
from ved_core.parallel import run_all
from ved_core.poses import invert
from ved_core.rig import Rig
from ved_policy.training.demonstrations import observations, rig_of

# Raise this when the same episode and size would give other arrays.
_CACHE_VERSION = 1

Size = tuple[int, int]


@dataclass(frozen=True)
class Footage:
    """T steps of a demonstration.

    Attributes:
        images: (T, H, W, 3) RGB bytes.
        poses, commands: The gripper's base-frame poses, and the widths that were asked for.
        pixel_from_table: (3, 3), from a point's x, y and 1 on the table to its pixel.
    """

    images: np.ndarray
    poses: np.ndarray
    commands: np.ndarray
    pixel_from_table: np.ndarray


def shrink(color: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(color, size, interpolation=cv2.INTER_AREA)


def cache_footage(episodes: list[Episode], size: Size, jobs: int | None = None) -> list[Path]:
    """Return each episode's folder in the cache, filling those that are missing."""
    folders = [cache_folder("images", episode, _CACHE_VERSION, size) for episode in episodes]
    missing = [pair for pair in zip(episodes, folders, strict=True) if not pair[1].exists()]
    run_all(partial(_fill, size), missing, "Shrinking images", jobs)
    return folders


def load_footage(folder: Path) -> Footage:
    return load_arrays(folder, Footage)


def _fill(size: Size, job: tuple[Episode, Path]) -> None:
    episode, folder = job
    commands: list[tuple[float, float]] = []
    steps = []
    for observation, _ in observations(episode, False, commands):
        frame, gripper = observation.frame, observation.gripper
        assert gripper is not None
        steps.append((frame.stamp, shrink(frame.color, size), gripper.pose, gripper.width))
    if len(steps) < 2:
        raise DataError(f"{episode.path} has {len(steps)} frames; a demonstration needs two.")
    stamps, images, poses, widths = map(np.array, zip(*steps, strict=True))
    asked = np.interp(stamps, *np.transpose(commands)) if commands else widths
    footage = Footage(images, poses, asked, _homography(rig_of(episode), frame.intrinsics, size))
    save_arrays(folder, footage)


def _homography(rig: Rig, camera: Intrinsics, size: Size) -> np.ndarray:
    x, y = size[0] / camera.width, size[1] / camera.height
    pinhole = np.array(
        [
            [x * camera.fx, 0, x * (camera.cx + 0.5) - 0.5],
            [0, y * camera.fy, y * (camera.cy + 0.5) - 0.5],
            [0, 0, 1],
        ]
    )
    base_from_table = np.array([[1, 0, 0], [0, 1, 0], [0, 0, rig.table_height], [0, 0, 1]])
    return pinhole @ invert(rig.camera.base_from_camera.matrix())[:3] @ base_from_table
