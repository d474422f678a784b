"""From one colour image to the state of the rope and the cans, or a refusal that says why."""

from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from ved_core.errors import ConfigError, DataError
from ved_core.frames import Intrinsics
from ved_core.rope import RopeState, Sighting
from ved_core.rope_rig import RopeRig, Table
from ved_perception.rope.cans import CanFinder, can_outlines
from ved_perception.rope.color import rope_mask
from ved_perception.rope.completion import complete
from ved_perception.rope.cover import Cover
from ved_perception.rope.curves import Centreline
from ved_perception.rope.silhouette import Hides, Prior
from ved_perception.rope.tracing import Tracer, trace
from ved_perception.rope.view import Plane, plane_at

Method = Literal["trace", "network"]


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
        self._trace(rope_mask(image, (255, 255, 255)), None)

    def detect(self, color: np.ndarray, intrinsics: Intrinsics) -> Sighting:
        """Return what an (H, W, 3) RGB image shows. Raises DataError where that is in doubt."""
        line, cans = self.locate(color, intrinsics)
        rope, seen = line.keypoints(self._rig.rope.keypoints)
        return Sighting(RopeState(rope, cans), seen)

    def locate(self, color: np.ndarray, intrinsics: Intrinsics) -> tuple[Centreline, np.ndarray]:
        """Return the whole rope's centreline and the cans' centres, on the table."""
        rig = self._rig
        mask = rope_mask(color, rig.rope.color)
        intrinsics.check_size(mask)
        feet, middle, tops = (
            self.plane(height, intrinsics) for height in (0, rig.rope.radius, rig.cans.height)
        )
        cans = self._cans.find(color, tops)
        outlines = can_outlines(cans, rig.cans.radius, feet, tops)
        for outline in outlines:
            cv2.fillConvexPoly(mask.view(np.uint8), outline, (0,))

        def whole_rope() -> Centreline:
            cover = Cover(color, mask, self._width_px(middle), outlines, middle)
            return self._whole(mask, middle, cover.hides, cans)

        try:
            return whole_rope(), cans
        except DataError:
            # Parts of an arm, or cables, may have the rope's colour. They lie off the table.
            if not _erase_off_table(mask, rig.table, middle):
                raise
        return whole_rope(), cans

    def locate_in_mask(self, mask: np.ndarray, intrinsics: Intrinsics) -> Centreline:
        """A mask shows neither cans nor cover, so only the image's edge can hide an end."""
        intrinsics.check_size(mask)
        middle = self.plane(self._rig.rope.radius, intrinsics)
        return self._whole(mask, middle, lambda pixels: ~middle.in_view(pixels), np.empty((0, 2)))

    def plane(self, height: float, intrinsics: Intrinsics) -> Plane:
        """Return the plane that is `height` above the table."""
        return plane_at(self._rig.table_height + height, self._base_from_camera, intrinsics)

    def _width_px(self, middle: Plane) -> float:
        centre = np.add(self._rig.table.low, self._rig.table.high) / 2
        return 2 * self._rig.rope.radius * middle.pixels_per_metre(centre)

    def _whole(self, mask: np.ndarray, middle: Plane, hides: Hides, cans: np.ndarray) -> Centreline:
        traced = self._trace(mask, Prior(self._width_px(middle), hides))
        line = Centreline(middle.from_image(traced.points), traced.seen, 2 * self._rig.rope.radius)
        return complete(line, cans, lambda points: hides(middle.to_image(points)), self._rig)


def _erase_off_table(mask: np.ndarray, table: Table, plane: Plane) -> bool:
    """Erase the pieces that are nowhere over the table, and return whether there were any."""
    _, pieces = cv2.connectedComponents(mask.view(np.uint8))
    rows, columns = np.nonzero(mask)
    points = plane.from_image(np.column_stack([columns, rows]))
    on_table = ((points >= table.low) & (points <= table.high)).all(axis=1)
    kept = np.isin(pieces[rows, columns], pieces[rows[on_table], columns[on_table]])
    mask[rows, columns] = kept
    return not kept.all()
