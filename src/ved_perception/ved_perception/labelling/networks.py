"""MediaPipe's two hand models on LiteRT: one finds palms, the other a hand's 21 landmarks."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
from scipy.special import expit

from ved_core.extras import import_extra
from ved_perception.labelling.crops import Crop, angle_of
from ved_perception.labelling.weights import LANDMARK_MODEL, PALM_MODEL

MIN_PALM_SCORE = 0.3
# The wrist and each finger's lower joints, which frame a hand however its fingertips move.
_STEADY = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]


@dataclass(frozen=True)
class Sighting:
    """A hand in one colour image.

    Attributes:
        pixels: (21, 2) landmarks.
        shape: (21, 3) metres about the hand's middle, for a hand of average size: right and down
            as in the image, and away along the line of sight.
        presence: The model's belief that this is a hand, 0 to 1.
    """

    pixels: np.ndarray
    shape: np.ndarray
    presence: float

    def crop(self) -> Crop:
        """Return the crop in which the landmark model sees this hand best."""
        knuckles = np.average(self.pixels[[5, 9, 13]], axis=0, weights=(1, 2, 1))
        upright = Crop(np.zeros(2), 1, angle_of(knuckles - self.pixels[0]))
        points = self.pixels[_STEADY] @ upright.axes
        low, high = points.min(axis=0), points.max(axis=0)
        centre = (low + high) / 2 - (0, 0.1 * (high - low)[1])
        return Crop(upright.axes @ centre, 2 * float((high - low).max()), upright.angle)


class HandNetworks:
    """Both take (H, W, 3) RGB bytes, and a crop of them."""

    def __init__(self, folder: Path) -> None:
        self._palms = _Network(folder / PALM_MODEL)
        self._landmarks = _Network(folder / LANDMARK_MODEL)
        self._anchors = np.concatenate([_anchors(24, 2), _anchors(12, 6)])

    def palms(self, color: np.ndarray, crop: Crop) -> list[tuple[float, Crop]]:
        """Return the score of each palm, and a crop of its whole hand."""
        offsets, logits = self._palms(crop.cut(color, self._palms.size))
        scores, offsets = expit(logits[:, 0]), offsets.reshape(-1, 9, 2) / self._palms.size
        # Each anchor gives a box's centre and size, and seven points from the wrist onward.
        points, sides = offsets + self._anchors[:, None], offsets[:, 1].max(axis=1)
        left, found = np.flatnonzero(scores >= MIN_PALM_SCORE), []
        while len(left):
            best = left[scores[left].argmax()]
            same = np.hypot(*(points[left, 0] - points[best, 0]).T) <= abs(sides[best]) / 2
            group, left = left[same], left[~same]
            centre, _, wrist, _, knuckle, *_ = crop.to_image(
                np.average(points[group], axis=0, weights=scores[group])
            )
            side = crop.side * float(np.average(sides[group], weights=scores[group]))
            palm = Crop(centre, side, angle_of(knuckle - wrist))
            hand = Crop(palm.to_image(np.array([0.5, 0])), 2.6 * side, palm.angle)
            found.append((float(scores[best]), hand))
        return found

    def landmarks(self, color: np.ndarray, crop: Crop, *, mirrored: bool = False) -> Sighting:
        """With `mirrored`, the model sees the crop's mirror image, and so errs in other ways."""
        pixels = crop.cut(color, self._landmarks.size)
        image, presence, _, shape = self._landmarks(pixels[:, ::-1] if mirrored else pixels)
        sign = (-1 if mirrored else 1, 1)
        points = 0.5 + sign * (image.reshape(21, 3)[:, :2] / self._landmarks.size - 0.5)
        shape = shape.reshape(21, 3).astype(float)
        shape[:, :2] = (sign * shape[:, :2]) @ crop.axes.T
        return Sighting(crop.to_image(points), shape, float(presence[0]))


class _Network:
    def __init__(self, path: Path) -> None:
        import_extra("label")
        self._model = import_module("ai_edge_litert.interpreter").Interpreter(
            model_content=path.read_bytes(), num_threads=1
        )
        self._model.allocate_tensors()
        (details,) = self._model.get_input_details()
        self._input, self.size = details["index"], int(details["shape"][1])
        self._outputs = [details["index"] for details in self._model.get_output_details()]

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        self._model.set_tensor(self._input, pixels[None] / np.float32(255))
        self._model.invoke()
        return [self._model.get_tensor(index)[0] for index in self._outputs]


def _anchors(cells: int, each: int) -> np.ndarray:
    """Return the (x, y) middle of each cell of a square grid, `each` times over."""
    rows, columns = (np.mgrid[:cells, :cells].reshape(2, -1) + 0.5) / cells
    return np.repeat(np.column_stack([columns, rows]), each, axis=0)
