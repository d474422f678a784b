"""Draws rough keypoints onto the mask's centreline, keeping their order."""

import numpy as np
from scipy.spatial.distance import cdist

from ved_core.errors import DataError
from ved_perception.rope.curves import length, resample
from ved_perception.rope.strands import Strands

NODES = 64
# Stiff at first, so that the line moves as a whole, and supple at last, so that it fits.
STIFFNESS = np.geomspace(100, 0.3, 10)
MIN_COVERAGE = 0.98


def refine(keypoints: np.ndarray, strands: Strands) -> np.ndarray:
    """Return a closely spaced line in the silhouette's pixels, or refuse one that does not fit."""
    step = max(1, int(strands.length / (4 * NODES)))
    targets = np.vstack([line[::step] for line in strands.lines])
    curvature = np.diff(np.eye(NODES), 2, axis=0)
    nodes = resample(keypoints, NODES)
    for stiffness in STIFFNESS:
        # Each target pulls on its own place along the line, which may lie beyond an end.
        nearest = cdist(targets, nodes, "sqeuclidean").argmin(axis=1)
        tangents = np.gradient(nodes, axis=0)[nearest]
        offsets = ((targets - nodes[nearest]) * tangents).sum(axis=1)
        places = nearest + offsets / ((tangents**2).sum(axis=1) + 1e-9)
        places = (places - places.min()) * ((NODES - 1) / max(np.ptp(places), 1e-9))
        shares = np.maximum(0, 1 - np.abs(places[:, None] - np.arange(NODES)))
        normal = shares.T @ shares + stiffness * curvature.T @ curvature + 1e-9 * np.eye(NODES)
        nodes = resample(np.linalg.solve(normal, shares.T @ targets), NODES)
    line = resample(nodes, int(length(nodes)) + 2)
    coverage = np.mean(cdist(targets, line).min(axis=1) < strands.width / 2)
    steps = np.diff(nodes, axis=0)
    if coverage < MIN_COVERAGE or ((steps[1:] * steps[:-1]).sum(axis=1) <= 0).any():
        raise DataError("The network's keypoints do not follow this rope. Use the method 'trace'.")
    return line
