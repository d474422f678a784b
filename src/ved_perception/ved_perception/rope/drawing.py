"""Random ropes and their masks, on which the keypoint network learns."""

import cv2
import numpy as np

from ved_perception.rope.curves import resample

_SUBPIXEL_BITS = 4


def random_rope(
    rng: np.random.Generator, links: int = 15, max_bend: float = np.pi / 6
) -> np.ndarray:
    """Return the (links + 1, 2) joints of a chain of length one, from nearly straight to looped."""
    memory, spread = rng.uniform(0, 0.95), rng.uniform(0.15, 1.1) * max_bend
    bends = spread * rng.standard_normal(links)
    for joint in range(1, links):
        bends[joint] = memory * bends[joint - 1] + np.sqrt(1 - memory**2) * bends[joint]
    angles = rng.uniform(0, 2 * np.pi) + np.cumsum(np.clip(bends, -max_bend, max_bend))
    steps = np.column_stack([np.cos(angles), np.sin(angles)]) / links
    return np.vstack([[0, 0], np.cumsum(steps, axis=0)])


def draw_rope(shape: tuple[int, int], rope_px: np.ndarray, width_px: float) -> np.ndarray:
    """Return a mask of 0 and 255, of a rope with rounded ends."""
    mask = np.zeros(shape, np.uint8)
    fixed = np.rint(rope_px * 2**_SUBPIXEL_BITS).astype(np.int32)
    # OpenCV's lines come out about a pixel wider than asked.
    cv2.polylines(mask, [fixed], False, (255,), max(1, round(width_px - 1)), shift=_SUBPIXEL_BITS)
    return mask


def training_mask(rng: np.random.Generator, keypoints: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask, half the time with a stretch hidden, and the keypoints of its rope."""
    rope = 160 * random_rope(rng, max_bend=np.pi / int(rng.choice([6, 6, 4])))
    rope -= rope.min(axis=0) - 4
    columns, rows = rope.max(axis=0).astype(int) + 5
    mask = draw_rope((rows, columns), rope, rng.uniform(2, 4.5))
    if rng.random() < 0.5:
        # A mask cannot show that an end is hidden, so only the middle ever is.
        centre = resample(rope, 50)[rng.integers(8, 42)]
        radius = min(rng.uniform(4, 20), np.linalg.norm(rope[[0, -1]] - centre, axis=1).min() - 4)
        cv2.circle(mask, centre.round().astype(int).tolist(), max(0, int(radius)), (0,), cv2.FILLED)
    return mask, resample(rope, keypoints)
