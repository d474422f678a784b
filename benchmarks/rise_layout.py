"""A task in RISE's folder layout, from known poses."""

import json
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from ved_core.poses import make_pose

BASE_FROM_CAMERA, BASE_FROM_MARKER, BASE_FROM_TOOL = make_pose(
    [(1, 0.1, 0.6), (0.5, 0, 0), (0.4, 0.1, 0.3)], Rotation.random(3, 1).as_matrix()
)
AUTHORS = ("750612070851", "043322070878")
WRIST_FROM_TOOL = make_pose((0, 0.077, 0.2665), [[0, -1, 0], [1, 0, 0], [0, 0, 1]])


def _tcp(pose: np.ndarray) -> np.ndarray:
    return np.array([*pose[:3, 3], *np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), 1)])


def write_task(
    folder: Path,
    fixed: str,
    wrist: str,
    images: Sequence[tuple[np.ndarray, np.ndarray]],
    steps: int,
) -> None:
    """Write one demonstration, which ends after `steps` of its RGB and depth images."""
    inverse = np.linalg.inv
    markers = {
        fixed: (inverse(BASE_FROM_CAMERA) @ BASE_FROM_MARKER)[None],
        wrist: WRIST_FROM_TOOL @ inverse(BASE_FROM_TOOL) @ BASE_FROM_MARKER,
    }
    (folder / "calib/17").mkdir(parents=True)
    np.save(folder / "calib/17/extrinsics.npy", np.array(markers))
    np.save(folder / "calib/17/tcp.npy", _tcp(BASE_FROM_TOOL))
    episode = folder / "train/scene_0001"
    camera, names = episode / f"cam_{fixed}", [1700000000000 + 700 * n for n in range(len(images))]
    for kind in ("color", "depth", "tcp", "gripper_command"):
        (camera / kind).mkdir(parents=True)
    (episode / "timestamp.txt").write_text("17\r\n")
    (episode / "metadata.json").write_text(json.dumps({"finish_time": names[steps - 1]}))
    for step, (name, (color, depth)) in enumerate(zip(names, images, strict=True)):
        cv2.imwrite(str(camera / f"color/{name}.png"), color[..., ::-1])
        cv2.imwrite(str(camera / f"depth/{name}.png"), depth)
        tool = make_pose((0.01 * (step % 6), 0, 0)) @ BASE_FROM_TOOL
        np.save(camera / f"tcp/{name}.npy", [*_tcp(tool), 9])
        np.save(camera / f"gripper_command/{name}.npy", [200 * (step % 6), 0])
