"""A rope episode's sketch, drawn over the camera's view."""

import cv2
import numpy as np

from ved_core.frames import Intrinsics
from ved_core.rope_rig import RopeRig
from ved_dlo_planner.sketch import Stroke
from ved_perception.rope.view import plane_at

# OpenCV takes fractions of a pixel as this many more bits.
_SHIFT = 4


def draw(rig: RopeRig, color: np.ndarray, camera: Intrinsics, strokes: list[Stroke]) -> np.ndarray:
    plane = plane_at(
        rig.table_height + rig.rope.radius, rig.camera.base_from_camera.matrix(), camera
    )
    scale, image = plane.pixels_per_metre(np.add(rig.table.low, rig.table.high) / 2), color.copy()
    for stroke in strokes:
        pixels = np.rint(plane.to_image(stroke.points) * 2**_SHIFT).astype(np.int32)
        width = max(1, round(scale * stroke.width))
        if stroke.dots:
            for pixel in pixels.tolist():
                radius = width << (_SHIFT - 1)
                cv2.circle(image, pixel, radius, stroke.color, cv2.FILLED, cv2.LINE_AA, _SHIFT)
        else:
            cv2.polylines(image, [pixels], False, stroke.color, width, cv2.LINE_AA, _SHIFT)
    return image
