"""Pictures of what a policy was shown, from the camera's point of view."""

import cv2
import numpy as np

from ved_core.cloud_config import CloudConfig
from ved_core.frames import Intrinsics
from ved_core.lens import project
from ved_core.poses import invert, transform
from ved_experiments.diagnosis.rates import Example
from ved_perception.canonicalize import model_from_base
from ved_policy.diagnostics.protocol import View

_CLOUD_CAMERA = Intrinsics(640, 480, 615.0, 615.0, 319.5, 239.5)
_BACKDROP = (150, 168, 186)
_ARM, _SCENE, _CHUNK, _OUTLINE = (230, 120, 0), (0, 114, 220), (255, 235, 40), (20, 20, 20)
LEGEND = (
    "From the white dot at the gripper: the policy's chunk in yellow, what the arm's pose implies "
    "in orange, and a way to do what the scene needs in blue."
)


def draw_example(example: Example, config: CloudConfig | None) -> np.ndarray:
    frame, view, cues = example.shown.frame, example.shown.view, example.answer.conflict.cues
    if frame is not None:
        image, camera = frame.color.copy(), frame.intrinsics
    else:
        assert config is not None
        image, camera = draw_cloud(view, config), _CLOUD_CAMERA
    implied, needed = cues.nearest(example.chunk.poses, example.chunk.symmetric)
    scale, camera_from_base = camera.width / _CLOUD_CAMERA.width, invert(view.base_from_camera)
    for poses, color, width in (
        (implied, _ARM, 9),
        (needed, _SCENE, 6),
        (example.chunk.poses, _CHUNK, 3),
    ):
        points = np.vstack([cues.gripper[:3, 3], poses[:, :3, 3]])
        pixels = _pixels(transform(camera_from_base, points), camera)
        for ink, size in ((_OUTLINE, width + 2), (color, width)):
            thickness = max(1, round(size * scale))
            cv2.polylines(image, [pixels], False, ink, thickness, cv2.LINE_AA)
            cv2.circle(image, pixels[-1].tolist(), thickness + 1, ink, cv2.FILLED, cv2.LINE_AA)
    cv2.circle(image, pixels[0].tolist(), round(5 * scale), (255,) * 3, cv2.FILLED, cv2.LINE_AA)
    return image


def draw_cloud(view: View, config: CloudConfig) -> np.ndarray:
    assert view.cloud is not None
    model_from_camera = model_from_base(config, view.base_from_camera) @ view.base_from_camera
    points = transform(invert(model_from_camera), view.cloud)
    points = points[np.argsort(-points[:, 2])]
    radii = np.ceil(0.5 * config.voxel_size * _CLOUD_CAMERA.fx / points[:, 2].clip(0.1))
    image = np.full((_CLOUD_CAMERA.height, _CLOUD_CAMERA.width, 3), _BACKDROP, np.uint8)
    for pixel, radius, point in zip(_pixels(points, _CLOUD_CAMERA), radii, points, strict=True):
        cv2.circle(image, pixel.tolist(), int(radius), (255 * point[3:]).tolist(), cv2.FILLED)
    return image


def _pixels(points: np.ndarray, camera: Intrinsics) -> np.ndarray:
    pixels = project(np.maximum(points[:, :3], (-np.inf, -np.inf, 0.02)), camera)
    return np.rint(pixels.clip(-10_000, 10_000)).astype(np.int32)
