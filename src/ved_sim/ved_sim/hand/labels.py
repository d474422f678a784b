"""The errors of a hand tracker and a segmenter, added to exact labels."""

import cv2
import numpy as np

LANDMARK_NOISE = 0.005
MISSING_FRAMES = 0.05
# A mask's edge strays this far (one deviation), in bumps of about this length.
_RAGGEDNESS_PX, _BUMP_PX = 2.0, 6


def noisy_landmarks(landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return (T, 21, 3) landmarks with noise on each axis, and some frames NaN."""
    noisy = landmarks + rng.normal(0, LANDMARK_NOISE, landmarks.shape)
    noisy[rng.random(len(landmarks)) < MISSING_FRAMES] = np.nan
    return np.asarray(noisy)


def ragged(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width = mask.shape
    bumps = rng.standard_normal((height // _BUMP_PX + 1, width // _BUMP_PX + 1, 2), np.float32)
    sources = cv2.resize(bumps * np.float32(_RAGGEDNESS_PX), (width, height))
    columns = sources[..., 0] + np.arange(width, dtype=np.float32)
    rows = sources[..., 1] + np.arange(height, dtype=np.float32)[:, None]
    pixels = mask.view(np.uint8)
    moved = cv2.remap(pixels, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved > 0)
