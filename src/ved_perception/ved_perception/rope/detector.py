"""From one colour image to the state of the rope and the cans, or a refusal that says why."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from ved_core.errors import ConfigError, DataError
from ved_core.frames import Intrinsics, size_of
from ved_core.rope import RopeState
from ved_core.rope_rig import RopeRig
from ved_perception.rope.cans import CanFinder, can_outlines
from ved_perception.rope.color import rope_mask
from ved_perception.rope.completion import complete
from ved_perception.rope.cover import Cover
from ved_perception.rope.curves import Centreline
from ved_perception.rope.tracing import Tracer, trace
from ved_perception.rope.view import Plane, plane_at

Method = Literal["trace", "network"]


@dataclass(frozen=True)
class Sighting:
    """`seen` is (K,), false for keypoints that were inferred: hidden, or out of the image."""

    state: RopeState
    seen: np.ndarray


def tracer(method: Method, weights: Path | None = None) -> Tracer:
    """Return a method's way from mask to centreline. `weights` replace the shipped network's."""
    if method == "network":
        # Only this method pays for importing torch.
        from ved_perception.rope.network import NetworkTracer

        return NetworkTracer(weights)
    if method != "trace":
        raise ConfigError(f"Unknown method '{method}'. Choose trace or network.")
    if weights is not None:
        raise ConfigError("Weights are for the method 'network'; 'trace' has none.")
    return trace


class RopeDetector:
    def __init__(self, rig: RopeRig, method: Method = "trace", weights: Path | None = None) -> None:
        self._rig, self._cans, self._trace = rig, CanFinder(rig), tracer(method, weights)
        self._base_from_camera = rig.camera.base_from_camera.matrix()

    def warm_up(self) -> None:
        """Compile and load everything, so that the first frame is as quick as the rest."""
        image = np.zeros((64, 128, 3), np.uint8)
        image[30:36, 10:118] = 255
        self._trace(rope_mask(image, (255, 255, 255)), 6.0, strict=True)

    def detect(self, color: np.ndarray, intrinsics: Intrinsics) -> Sighting:
        """Return what an (H, W, 3) RGB image shows. Raises DataError where that is in doubt."""
        rig = self._rig
        mask = rope_mask(color, rig.rope.color)
        if mask.shape != (intrinsics.height, intrinsics.width):
            raise DataError(
                f"The image is {size_of(color)} but the camera info is for "
                f"{intrinsics.width}x{intrinsics.height}."
            )
        feet, middle, tops = (
            self.plane(height, intrinsics) for height in (0, rig.rope.radius, rig.cans.height)
        )
        cans = self._cans.find(color, tops)
        outlines = can_outlines(cans, rig.cans.radius, feet, tops)
        for outline in outlines:
            cv2.fillConvexPoly(mask.view(np.uint8), outline, (0,))
        centre = np.add(rig.table.low, rig.table.high) / 2
        line_px = self._trace(
            mask, 2 * rig.rope.radius * middle.pixels_per_metre(centre), strict=True
        )
        line = Centreline(middle.from_image(line_px.points), line_px.seen, 2 * rig.rope.radius)
        whole = complete(line, cans, Cover(color, line_px, outlines, middle).hides, rig)
        rope, seen = whole.keypoints(rig.rope.keypoints)
        return Sighting(RopeState(rope, cans), seen)

    def plane(self, height: float, intrinsics: Intrinsics) -> Plane:
        """Return the plane that is `height` above the table."""
        return plane_at(self._rig.table_height + height, self._base_from_camera, intrinsics)
