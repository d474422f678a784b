"""A picture of what was detected, over the image that it came from."""

from pathlib import Path

import cv2
import numpy as np

from ved_core.files import whole
from ved_perception.rope.curves import resample

WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def overlay(
    image: np.ndarray,
    line_px: np.ndarray,
    keypoints_px: np.ndarray,
    seen: np.ndarray,
    cans_px: np.ndarray,
) -> np.ndarray:
    """Return RGB. The line runs from blue to red, and inferred keypoints are hollow."""
    picture = _dimmed(image)
    size = max(1, round(max(image.shape) / 500))
    points = resample(line_px, 257).round().astype(int).tolist()
    colors = cv2.applyColorMap(np.linspace(20, 235, 256).astype(np.uint8), cv2.COLORMAP_TURBO)
    for start, end, bgr in zip(points, points[1:], colors.reshape(-1, 3).tolist(), strict=False):
        cv2.line(picture, start, end, bgr[::-1], size, cv2.LINE_AA)
    for index, point in enumerate(keypoints_px.round().astype(int).tolist()):
        cv2.circle(picture, point, 2 * size, WHITE, cv2.FILLED if seen[index] else 1, cv2.LINE_AA)
        if index % (1 + len(seen) // 33) == 0:
            _label(picture, str(index), point, size)
    for index, point in enumerate(cans_px.round().astype(int).tolist()):
        cv2.drawMarker(picture, point, (0, 255, 0), cv2.MARKER_CROSS, 10 * size, size)
        _label(picture, f"can {index}", point, size)
    return picture


def refusal(image: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Return RGB with the mask in magenta, which shows why no rope was made of it."""
    picture = _dimmed(image)
    if mask is not None:
        picture[mask] = (255, 0, 255)
    return picture


def write_picture(path: Path, picture: np.ndarray) -> None:
    with whole(path) as draft:
        cv2.imencode(".png", picture[..., ::-1])[1].tofile(draft)


def _dimmed(image: np.ndarray) -> np.ndarray:
    if image.ndim == 2:
        return cv2.cvtColor(image.astype(np.uint8) * 100, cv2.COLOR_GRAY2RGB)
    return cv2.convertScaleAbs(image, alpha=0.7)


def _label(picture: np.ndarray, text: str, point: list[int], size: int) -> None:
    for color, shift in ((BLACK, 1), (WHITE, 0)):
        corner = (point[0] + 4 * size + shift, point[1] - 3 * size + shift)
        cv2.putText(
            picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.22 * size, color, 1, cv2.LINE_AA
        )
