"""Erases a disc from a rod's mask, place after place, and checks that the path stays the same."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from ved_core.errors import DataError
from ved_perception.rope.curves import resample
from ved_perception.rope.tracing import Tracer

RADIUS_PX = 25
# Across the rod, and along it. A wrong turn at a crossing shifts the path by over 100 pixels.
MAX_OFF_PX, MAX_SHIFT_PX = 15.0, 35.0


def disc_centres(mask: np.ndarray, spacing_px: int) -> Iterator[list[int]]:
    """Yield every point of a grid whose disc touches the rod."""
    distances = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    near = np.argwhere(distances[::spacing_px, ::spacing_px] <= RADIUS_PX)
    yield from (spacing_px * near[:, ::-1]).tolist()


def survives(trace: Tracer, mask: np.ndarray, intact: np.ndarray, centre: list[int]) -> bool:
    """Return whether the path follows `intact`, the (N, 2) path through the whole mask."""
    erased = mask.copy()
    cv2.circle(erased.view(np.uint8), centre, RADIUS_PX, (0,), cv2.FILLED)
    try:
        path = resample(trace(erased, None).points, 100)
    except DataError:
        return False
    whole = resample(intact, 800)
    # Where the disc takes an end, the path may stop at its edge.
    left = np.flatnonzero(np.linalg.norm(whole - centre, axis=1) > RADIUS_PX + 5)
    expected = [resample(part, 100) for part in (whole, whole[left[0] : left[-1] + 1])]
    shift = min(
        np.linalg.norm(way - part, axis=1).max() for part in expected for way in (path, path[::-1])
    )
    return bool(shift < MAX_SHIFT_PX and cdist(path, whole).min(axis=1).max() < MAX_OFF_PX)


def sweep(trace: Tracer, masks: list[np.ndarray], spacing_px: int) -> dict[str, int]:
    counts = {"rods": len(masks), "rods_traced": 0, "discs": 0, "discs_survived": 0}
    for mask in masks:
        try:
            intact = trace(mask, None).points
        except DataError:
            continue
        results = [survives(trace, mask, intact, at) for at in disc_centres(mask, spacing_px)]
        counts["rods_traced"] += 1
        counts["discs"] += len(results)
        counts["discs_survived"] += sum(results)
    return counts
