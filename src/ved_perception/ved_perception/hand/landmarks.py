"""MediaPipe's 21 hand landmarks, and the anatomy of an average adult's hand.

A landmark is the centre of a joint or of a fingertip, in metres. NaN marks one that is missing.
"""

from itertools import pairwise

import numpy as np

COUNT = 21
WRIST, THUMB_TIP, INDEX_TIP = 0, 4, 8
# Thumb to little finger, each from its root to its tip.
FINGERS = tuple(tuple(range(root, root + 4)) for root in range(1, COUNT, 4))
KNUCKLES = tuple(finger[0] for finger in FINGERS[1:])
PALM = (WRIST, FINGERS[0][0], *KNUCKLES)
BONES = tuple(bone for finger in FINGERS for bone in pairwise((WRIST, *finger)))

# The mean distance from the wrist to the four knuckles.
PALM_LENGTH = 0.082
FINGERTIP_RADIUS = 0.008
# No hand is smaller or larger than this, over the average.
PLAUSIBLE_SCALES = (0.4, 2.0)


def radii(scale: float = 1.0) -> np.ndarray:
    """Return (21,) how far under the skin each landmark lies."""
    thumb, finger = (0.016, 0.012, 0.0095, FINGERTIP_RADIUS), (0.012, 0.0095, 0.0085, 0.008)
    return scale * np.array([0.022, *thumb, *finger * 4])


def hand_scale(landmarks: np.ndarray) -> float:
    """Return a hand's size over the average, from (..., 21, 3) landmarks."""
    lengths = np.linalg.norm(landmarks[..., KNUCKLES, :] - landmarks[..., [WRIST], :], axis=-1)
    return float(np.nanmedian(lengths.reshape(-1, len(KNUCKLES)), axis=0).mean() / PALM_LENGTH)


def is_tracked(landmarks: np.ndarray) -> np.ndarray:
    """Return whether each of (..., 21, 3) frames has most of its landmarks."""
    return np.asarray(np.isfinite(landmarks).all(axis=-1).sum(axis=-1) > COUNT / 2)
