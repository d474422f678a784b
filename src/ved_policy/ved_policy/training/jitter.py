"""Random changes to a sample's colours, and to its place."""

import numpy as np

from ved_core.motion import rotation_about
from ved_core.poses import make_pose
from ved_policy.training.recipe import Jitter

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_GREY_AXIS = np.full(3, 3**-0.5)


def jitter_colors(colors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return (N, 3) colours with brightness and contrast ±40%, saturation ±20% and hue ±0.1."""
    brightness, contrast, saturation, hue = rng.uniform(-1, 1, 4) * (0.4, 0.4, 0.2, 0.1)
    colors = colors * (1 + brightness)
    colors = colors + contrast * (colors - (colors @ _LUMA).mean())
    colors = colors + saturation * (colors - (colors @ _LUMA)[:, None])
    return np.asarray(np.clip(colors @ rotation_about(_GREY_AXIS, 2 * np.pi * hue).T, 0, 1))


def random_motion(
    centroid: np.ndarray, jitter: Jitter, voxel_size: float, rng: np.random.Generator
) -> np.ndarray:
    """Return turns about x, y and z through `centroid`, followed by a shift."""
    shift, angles = rng.uniform(-1, 1, (2, 3)) * (jitter.shift, jitter.angles)
    if not angles.any():
        # Any other shift would merge some voxels, and leave the cloud thinner than a live one.
        return make_pose(np.rint(shift / voxel_size) * voxel_size)
    x, y, z = (rotation_about(axis, angle) for axis, angle in zip(np.eye(3), angles, strict=True))
    rotation = z @ y @ x
    return make_pose(centroid - rotation @ centroid + shift, rotation)
