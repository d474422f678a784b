"""The robot's mask from SAM2, prompted by a person or by the robot's own model."""

import cv2
import numpy as np

from ved_core.errors import DataError
from ved_core.frames import Observation
from ved_core.rig import Rig
from ved_perception.outline import Outliner
from ved_perception.sam2.settings import Prompt
from ved_perception.sam2.tracker import Sam2Tracker

# A part of the robot that fills less of the image than this is too small to prompt with.
MIN_SHARE = 0.004
# A mask that overlaps the robot's projection less than this has strayed, and is prompted again.
MIN_OVERLAP = 0.6
# If even a fresh mask overlaps less than this, it is of something else.
MIN_FRESH_OVERLAP = 0.3


class Sam2RobotMasker:
    """Returns an observation's own (H, W) mask, so that none can be applied to another frame.

    Args:
        prompt: Marks the robot in the first frame. Without one, the robot's links are projected,
            which needs joint states and a rough calibration.
    """

    def __init__(self, tracker: Sam2Tracker, rig: Rig, prompt: Prompt | None = None) -> None:
        self._tracker, self._prompt = tracker, prompt
        self._calibration = rig.camera.base_from_camera.matrix()
        self._outliner, self._stamp = Outliner(rig.arm), -np.inf

    def __call__(self, observation: Observation) -> np.ndarray:
        color, before, self._stamp = observation.frame.color, self._stamp, observation.frame.stamp
        # A bag has started again.
        if self._stamp < before:
            self._tracker.reset()
        if self._prompt is None:
            return self._follow_links(observation)
        if self._tracker.started:
            return self._tracker.track(color)
        if not (mask := self._tracker.start(color, self._prompt)).any():
            raise DataError(f"SAM2 finds nothing at the prompt ({self._prompt}).")
        return mask

    def _follow_links(self, observation: Observation) -> np.ndarray:
        frame, gripper, joints = observation.frame, observation.gripper, observation.joints
        if joints is None or gripper is None:
            raise DataError("To be prompted by the robot's links, SAM2 needs joints and a width.")
        outline = self._outliner(frame.intrinsics, self._calibration, joints, gripper.width)
        expected = outline.visible_in(frame)
        if expected.mean() < MIN_SHARE:
            # The arm is all but out of view, and the projection serves for what is left.
            self._tracker.reset()
            return expected
        if self._tracker.started:
            mask = self._tracker.track(frame.color)
            if overlap(mask, expected) >= MIN_OVERLAP:
                return mask
        mask = self._tracker.start(frame.color, _prompt_from(expected, outline.links))
        if (found := overlap(mask, expected)) < MIN_FRESH_OVERLAP:
            self._tracker.reset()
            raise DataError(
                f"SAM2's mask is not of the robot: their IoU is {found:.2f}. "
                "Check the calibration with `ved check`, or use mask:=urdf."
            )
        return mask


def too_slow(seconds_per_frame: float, rig: Rig) -> str:
    """Return why SAM2 cannot serve a moving arm on this machine, or nothing if it can."""
    # A chunk is one frame's time old when it is made, and must last until the next one is.
    budget = rig.limits.chunk_age / 3
    if seconds_per_frame <= budget:
        return ""
    return (
        f"SAM2 takes {seconds_per_frame:.2f} s a frame on this machine, which is too slow for live "
        f"use: that needs {budget:.2f} s, a third of limits.chunk_age. Use mask:=urdf, or a GPU."
    )


def overlap(one: np.ndarray, other: np.ndarray) -> float:
    """Return the intersection of two masks over their union."""
    return float((one & other).sum() / max(1, (one | other).sum()))


def _prompt_from(robot: np.ndarray, links: np.ndarray) -> Prompt:
    """Return the robot's box, and the point deepest inside each of its larger links."""
    left, top, width, height = cv2.boundingRect(robot.view(np.uint8))
    points = []
    for link in np.flatnonzero(np.bincount(links[robot]) >= MIN_SHARE * robot.size / 2):
        own = np.pad(robot & (links == link), 1).view(np.uint8)
        points.append(cv2.minMaxLoc(cv2.distanceTransform(own, cv2.DIST_L2, 3)[1:-1, 1:-1])[3])
    return Prompt.parse({"box": (left, top, left + width, top + height), "points": points}, "SAM2")
