"""Turns the direction of a pinch into one that suits a gripper."""

import numpy as np
from scipy.spatial.transform import Rotation

_DOWN = np.array([0.0, 0.0, -1.0])
# A pinch is from the side if it leans more than this, and is high enough for a gripper's body to
# follow it. Any other is from above.
SIDEWAYS, SIDE_HEIGHT = np.radians(40), 0.04
# From the side, a gripper leans this far. Quite level, it would have the arm's wrist in the table.
SIDE_LEAN = np.radians(70)
# Tilts up to the first are dropped, and those from the second on are kept as they are.
WOBBLE, MEANT = np.radians(6), np.radians(18)


def regularised(rotations: np.ndarray, grasping: np.ndarray, height: float) -> np.ndarray:
    """Return a gripper's (T, 3, 3) rotations for a pinch's.

    People pinch at all slants. One fixed turn in the hand's frame makes the grasp come squarely
    from above or from the side, so whatever is held still turns exactly as it did.

    Args:
        grasping: Which frames show the grasp, which is `height` above the table.
    """
    pinch = Rotation.from_matrix(rotations[grasping]).mean().as_matrix()
    x, _, z = pinch.T
    if z @ _DOWN > np.cos(SIDEWAYS) or height < SIDE_HEIGHT:
        grasp = _toward(z[None], _DOWN).as_matrix()[0] @ pinch
    else:
        heading = np.arctan2(z[1], z[0])
        ahead = np.array([np.cos(heading), np.sin(heading), 0])
        z, across = np.cos(SIDE_LEAN) * _DOWN + np.sin(SIDE_LEAN) * ahead, np.cross(_DOWN, ahead)
        up = np.cross(z, across)
        x = max((across, -across, up, -up), key=lambda axis: axis @ x)
        grasp = np.stack([x, np.cross(z, x), z], axis=1)
    return _without_wobble(rotations @ pinch.T @ grasp)


def _without_wobble(rotations: np.ndarray) -> np.ndarray:
    righting = _toward(rotations[:, :, 2], _DOWN).as_rotvec()
    tilts = np.linalg.norm(righting, axis=1)
    kept = np.interp(tilts, (WOBBLE, MEANT, np.pi), (0, MEANT, np.pi))
    share = 1 - kept / np.maximum(tilts, WOBBLE)
    return np.asarray(Rotation.from_rotvec(righting * share[:, None]).as_matrix() @ rotations)


def _toward(directions: np.ndarray, target: np.ndarray) -> Rotation:
    """Return the least turn that takes each of (N, 3) unit vectors to `target`."""
    axes = np.cross(directions, target)
    sines = np.linalg.norm(axes, axis=1)
    angles = np.arctan2(sines, directions @ target)
    return Rotation.from_rotvec(axes * (angles / np.maximum(sines, 1e-300))[:, None])
