"""Finds the cans by the markers on their tops."""

import cv2
import numpy as np

from ved_core.errors import DataError
from ved_core.rope_rig import MAX_CANS, RopeRig
from ved_perception.rope.view import Plane

# Allows for a can's rim, and for errors of calibration.
OUTLINE_MARGIN = 0.002


class CanFinder:
    def __init__(self, rig: RopeRig) -> None:
        self._rig = rig
        self._detectors = _detectors()

    def find(self, image: np.ndarray, tops: Plane) -> np.ndarray:
        """Return (count, 2) centres in the order of their markers."""
        count, table = self._rig.cans.count, self._rig.table
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        centres: dict[int, np.ndarray] = {}
        for detector in self._detectors:
            corners, ids, _ = detector.detectMarkers(grey)
            for marker, quad in zip([] if ids is None else ids.ravel(), corners, strict=True):
                centre = tops.from_image(quad[0].astype(float)).mean(axis=0)
                if marker < count:
                    known = centres.setdefault(int(marker), centre)
                    if np.linalg.norm(known - centre) > self._rig.cans.radius:
                        raise DataError(
                            f"Marker {marker} is in view twice; each can needs its own."
                        )
                elif marker < MAX_CANS and np.all((table.low < centre) & (centre < table.high)):
                    raise DataError(
                        f"Marker {marker} is on the table, but the rig's cans.count is {count}. "
                        "Remove that can, or raise the count."
                    )
            if len(centres) == count:
                return np.reshape([centres[marker] for marker in range(count)], (count, 2))
        missing = [str(marker) for marker in range(count) if marker not in centres]
        raise DataError(
            f"Marker {missing[0]} is hidden or out of view, so its can cannot be placed."
            if len(missing) == 1
            else f"Markers {', '.join(missing)} are hidden or out of view, so their cans cannot "
            "be placed."
        )


def without_can_tops(mask: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Erase around each marker, with no calibration: its black and white can pass for rope."""
    mask = mask.copy()
    for quad in _detectors()[0].detectMarkers(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))[0]:
        (x, y), radius = cv2.minEnclosingCircle(quad[0])
        cv2.circle(mask.view(np.uint8), (round(x), round(y)), round(1.3 * radius), (0,), cv2.FILLED)
    return mask


def can_outlines(centres: np.ndarray, radius: float, feet: Plane, tops: Plane) -> list[np.ndarray]:
    """Return each can's outline in the image, as a convex polygon of whole pixels."""
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = (radius + OUTLINE_MARGIN) * np.column_stack([np.cos(angles), np.sin(angles)])
    rims = [np.vstack([feet.to_image(at + circle), tops.to_image(at + circle)]) for at in centres]
    return [cv2.convexHull(np.rint(rim).astype(np.int32)) for rim in rims]


def _detectors() -> list[cv2.aruco.ArucoDetector]:
    """Return a quick detector, and a thorough one for what that misses."""
    dictionary = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    quick, thorough = cv2.aruco.DetectorParameters(), cv2.aruco.DetectorParameters()
    quick.adaptiveThreshWinSizeMin = quick.adaptiveThreshWinSizeMax = 13
    quick.adaptiveThreshConstant = 20
    thorough.adaptiveThreshWinSizeMax, thorough.adaptiveThreshWinSizeStep = 43, 4
    thorough.perspectiveRemovePixelPerCell = 8
    thorough.perspectiveRemoveIgnoredMarginPerCell = 0.25
    # A can's round top is an outline close to its marker's, and must not displace it.
    quick.minMarkerDistanceRate = thorough.minMarkerDistanceRate = 0.05
    return [cv2.aruco.ArucoDetector(dictionary, each) for each in (quick, thorough)]
