"""Masks a hand and its arm, with SAM2 on a crop of a few key frames.

Each key frame shows which colours are the hand's, which the arm's and which the scene's. In every
frame, the mask is then the readings near the tracked hand and arm that have their colours.
"""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from ved_core.frames import Frame
from ved_core.lens import project
from ved_core.rig import Rig
from ved_perception.labelling.arm import Arm, find_arm
from ved_perception.sam2.settings import Prompt
from ved_perception.sam2.tracker import Sam2Tracker

# Landmarks that mark the hand: the wrist, two knuckles and two lower joints. Fingertips are too
# often behind what they hold.
_PROMPTS = [0, 2, 6, 9, 17]
# A prompt's reading must be this near its own depth, or it is of something in front or behind.
_PROMPT_DEPTH = 0.04
# Levels of each colour channel.
_LEVELS = 32
# What remains of earlier key frames' colours at each new one.
_RETENTION = 0.8
# A reading on the supposed skin scores 1, and 1 less for each of these that it is away.
_LEEWAY = 0.016
# A colour that only the person has adds this much, and one that only the scene has takes it away.
_COLOR = 2.5
# A colour this surely the person's counts at any distance, if it is joined to the rest.
_SURE = 0.7
# Nearer to the skin than this, what SAM2 leaves out may be a finger that it missed.
_CLEAR = 0.02


class ArmMasker:
    """Takes one recording's frames in order.

    Attributes:
        key_frames: How many SAM2 has seen.
    """

    def __init__(
        self, sam2: Sam2Tracker, period: int, rig: Rig, base_from_camera: np.ndarray
    ) -> None:
        self._sam2, self._period = sam2, period
        self._rig, self._base_from_camera = rig, base_from_camera
        # Of the arm, the hand, and whatever else stands on the table.
        self._counts = np.zeros((3, _LEVELS**3))
        self._since_key_frame, self.key_frames = period, 0

    def __call__(self, frame: Frame, landmarks: np.ndarray, *, tracked: bool = True) -> np.ndarray:
        """Return the (H, W) mask. Landmarks that were not `tracked` prompt nothing."""
        arm = find_arm(frame, landmarks, self._base_from_camera, self._rig)
        colors = _color_codes(frame.color)
        if tracked and self._since_key_frame >= self._period:
            found = self._segment(frame, landmarks, arm)
            if found is not None:
                self._learn(colors, *found, arm)
                self._since_key_frame, self.key_frames = 0, self.key_frames + 1
        self._since_key_frame += 1
        return self._mask(colors, arm)

    def _mask(self, colors: np.ndarray, arm: Arm) -> np.ndarray:
        codes = colors[arm.pixels]
        own, others = self._counts[arm.on_hand.astype(int), codes], self._counts[2, codes]
        near, sure = np.zeros((2, *colors.shape), np.uint8)
        near[arm.pixels] = 1 - arm.gaps.clip(0) / _LEEWAY + _COLOR * _evidence(own, others) > 0
        either = self._counts[0, codes] + self._counts[1, codes]
        sure[arm.pixels] = _evidence(either, others) > _SURE
        parts: np.ndarray = cv2.connectedComponents(_tidied(near | sure))[1]
        joined = np.bincount(parts[near > 0], minlength=parts.max() + 1) > 0
        return np.asarray(joined[parts] & (parts > 0))

    def _segment(
        self, frame: Frame, landmarks: np.ndarray, arm: Arm
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Return SAM2's (H, W) mask and where it looked, or None if the hand gives no prompt."""
        size = np.array(frame.depth.shape[::-1])
        marks = np.vstack([landmarks[_PROMPTS], arm.spine[1::2]])
        pixels = np.rint(project(marks, frame.intrinsics)).astype(int)
        u, v = pixels.clip(0, size - 1).T
        seen = np.abs(frame.depth[v, u] * frame.depth_scale - marks[:, 2]) < _PROMPT_DEPTH
        seen &= (pixels == pixels.clip(0, size - 1)).all(axis=1)
        if not seen[: len(_PROMPTS)].any():
            return None
        whole = project(np.vstack([landmarks, arm.spine]), frame.intrinsics)
        border = 0.07 * frame.intrinsics.fx / landmarks[:, 2].mean()
        low = (whole.min(axis=0) - border).clip(0, size).astype(int)
        high = (whole.max(axis=0) + border).clip(0, size).astype(int)
        window = np.s_[low[1] : high[1], low[0] : high[0]]
        prompt = Prompt.parse({"points": (pixels[seen] - low).tolist()}, "SAM2")
        segment, looked = np.zeros((2, *frame.depth.shape), bool)
        segment[window], looked[window] = self._sam2.start(frame.color[window], prompt), True
        return segment, looked

    def _learn(self, colors: np.ndarray, segment: np.ndarray, looked: np.ndarray, arm: Arm) -> None:
        # The edge's pixels are mixed, and are of neither side.
        around = cv2.dilate(segment.view(np.uint8), np.ones((7, 7), np.uint8)) > 0
        inside, codes = segment[arm.pixels], colors[arm.pixels]
        beside = (looked & ~around)[arm.pixels] & (arm.gaps > _CLEAR)
        # SAM2 sometimes stops at the wrist, which must not unteach the arm's colours.
        beside &= arm.on_hand | ~self._mask(colors, arm)[arm.pixels]
        groups = codes[inside & ~arm.on_hand], codes[inside & arm.on_hand], codes[beside]
        for counts, group in zip(self._counts, groups, strict=True):
            cube = np.bincount(group, minlength=_LEVELS**3).reshape(_LEVELS, _LEVELS, _LEVELS)
            counts[:] = _RETENTION * counts + gaussian_filter(cube * 1.0, (1.5, 0.6, 0.6)).ravel()


def _evidence(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return from -1 to 1, for counts of a colour. It is 0 for one that both have, or neither."""
    return np.asarray(own / (own + 1) - others / (others + 1 + 0.1 * own))


def _tidied(mask: np.ndarray) -> np.ndarray:
    """Fill the holes that depth has, and drop stray readings."""
    square = np.ones((3, 3), np.uint8)
    return cv2.morphologyEx(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, square), cv2.MORPH_OPEN, square)


def _color_codes(color: np.ndarray) -> np.ndarray:
    """Return each pixel's cell in a cube of lightness and two hues."""
    lab = cv2.cvtColor(color, cv2.COLOR_RGB2Lab).astype(np.int32)
    hues = (lab[..., 1:] // 4 - _LEVELS // 2).clip(0, _LEVELS - 1)
    return np.asarray(
        (lab[..., 0] * _LEVELS // 256 * _LEVELS + hues[..., 0]) * _LEVELS + hues[..., 1]
    )
