"""Gives 2D landmarks their depth.

The reading under a landmark is often missing, or is of the table, the held object or another
finger. So the landmark model's own 3D hand is fitted to readings all along the bones, and may tilt,
stretch and bend only as far as the readings that agree with each other demand.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ved_core.frames import Frame
from ved_core.lens import rays_of
from ved_perception.hand.landmarks import BONES, COUNT, FINGERS, hand_scale, radii

# One deviation of a reading; and of the model's tilt in radians, and its scale in depth.
_READING, _TILT, _STRETCH = 0.005, 0.3, 0.3
# Round by round: how far from the fit a reading counts for nothing, and the deviation of each
# bone's depth. The hand is stiff at first, or a finger would bend out to whatever hides it.
_ROUNDS = (
    (0.06, 0), (0.04, 0.003), (0.03, 0.003), (0.025, 0.006), (0.02, 0.006), (0.015, 0.006),
    (0.015, 0.006),
)  # fmt: skip
# Along a finger, depth may step toward the camera by the finger's own length and this much more.
_STEP = 0.008
# A reading whose share of red, green and blue is this far from the hand's is of something else.
_OTHER_COLOR = 0.09
# Fewer readings than this that agree cannot place a hand.
_LEAST_READINGS = 8
# Human hands, over the average. A picture of one, or a wrong depth unit, falls outside.
_SIZES = (0.55, 1.6)
# A finger is seen if this share of the readings along its last two bones agree with the fit.
_SEEN = 0.2


@dataclass(frozen=True)
class Lifted:
    """(21, 3) landmarks in the optical frame, and whether depth shows both thumb and index."""

    landmarks: np.ndarray
    pinch_seen: bool


def _samples() -> np.ndarray:
    """Return the (S, 21) weights that give the landmarks, and two points along each bone."""
    ends = np.eye(COUNT)[np.array(BONES)]
    return np.vstack(
        [np.eye(COUNT), *(t * ends[:, 0] + (1 - t) * ends[:, 1] for t in (1 / 3, 2 / 3))]
    )


def _chain(finger: tuple[int, ...]) -> np.ndarray:
    """Return a finger's samples, from its root to its tip."""
    own = np.flatnonzero(ALONG_BONES[:, finger].sum(axis=1) > 0.99)
    return own[np.argsort(ALONG_BONES[own] @ np.arange(COUNT))]


def _bones_to() -> np.ndarray:
    """Return (21, 20), one where a bone is on the way from the wrist to a landmark."""
    ways = np.zeros((COUNT, len(BONES)))
    for bone, (parent, child) in enumerate(BONES):
        ways[child] = ways[parent]
        ways[child, bone] = 1
    return ways


ALONG_BONES = _samples()
_CHAINS = [_chain(finger) for finger in FINGERS]
_WAYS = _bones_to()
_RING = np.array([(0, 0), *((np.cos(a), np.sin(a)) for a in np.arange(8) * np.pi / 4)])


def lift(frame: Frame, pixels: np.ndarray, shape: np.ndarray) -> Lifted | None:
    """Return the hand in 3D, or None if depth shows no such hand there.

    Args:
        pixels, shape: As in a `Sighting`.
    """
    rays = rays_of(pixels, frame.intrinsics)
    sight = rays.mean(axis=0)
    shape = Rotation.align_vectors(sight, (0, 0, 1))[0].apply(shape - shape.mean(axis=0))
    # How far away a hand of the model's size would look this large.
    across = shape[:, :2] - shape[:, 2:] * sight[:2]
    distance = np.linalg.norm(across) / (np.linalg.norm(rays - sight) + 1e-9)

    sample_rays, thickness = ALONG_BONES @ rays, ALONG_BONES @ radii()
    spread_px = 0.5 * thickness * frame.intrinsics.fx / distance
    surface, tints = _read(frame, ALONG_BONES @ pixels, spread_px)
    usable = (surface > _SIZES[0] * distance - 0.1) & (surface < _SIZES[1] * distance + 0.1)
    if usable.sum() < _LEAST_READINGS:
        return None
    trust = usable * _biweight(
        np.linalg.norm(tints - np.median(tints[usable], axis=0), axis=1) / _OTHER_COLOR
    )
    readings = np.where(usable, surface + thickness, 0)
    trust[_in_front(readings, trust > 0.2, ALONG_BONES @ shape)] = 0

    offsets = readings - ALONG_BONES @ shape[:, 2]
    middle = offsets[np.argmax(_biweight((offsets - offsets[:, None]) / _ROUNDS[1][0]) @ trust)]
    expected = middle + shape[:, 2] * middle / distance
    depths = expected
    for tolerance, bone in _ROUNDS:
        freedom = np.column_stack([np.ones(COUNT), shape * (_TILT, _TILT, _STRETCH), bone * _WAYS])
        design = ALONG_BONES @ freedom
        fitted = ALONG_BONES @ depths
        weights = trust * _biweight((readings - fitted) / tolerance)
        weights *= ~_hidden(sample_rays * fitted[:, None], thickness)
        weighted = design.T * weights / _READING**2
        normal = weighted @ design + np.eye(design.shape[1])
        depths = expected + freedom @ np.linalg.solve(
            normal, weighted @ (readings - ALONG_BONES @ expected)
        )

    landmarks = rays * depths[:, None]
    if not (weights.sum() >= _LEAST_READINGS and _SIZES[0] < hand_scale(landmarks) < _SIZES[1]):
        return None
    ends = (ALONG_BONES[:, finger[-2:]].any(axis=1) for finger in FINGERS[:2])
    return Lifted(landmarks, all(weights[samples].mean() >= _SEEN for samples in ends))


def _read(frame: Frame, pixels: np.ndarray, spread_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the depth about each pixel, NaN for none, and its shares of red, green and blue."""
    taps = np.rint(pixels[:, None] + spread_px[:, None, None] * _RING).astype(int)
    inside = taps.clip(0, np.array(frame.depth.shape[::-1]) - 1)
    u, v = inside.transpose(2, 0, 1)
    depth = frame.depth[v, u] * frame.depth_scale
    valid = np.isfinite(depth) & (depth > 0) & (taps == inside).all(axis=2)
    # At a finger's edge, the nearer readings are the finger's.
    rows = np.arange(len(pixels))
    chosen = np.argsort(np.where(valid, depth, np.inf))[rows, valid.sum(axis=1) // 3]
    color = frame.color[v, u][rows, chosen] + 8.0
    return np.where(valid, depth, np.nan)[rows, chosen], color / color.sum(axis=1, keepdims=True)


def _in_front(readings: np.ndarray, usable: np.ndarray, points: np.ndarray) -> list[int]:
    """Return the samples that leap toward the camera faster than their finger could."""
    found = []
    for chain in _CHAINS:
        lengths = np.linalg.norm(np.diff(points[chain], axis=0, prepend=0), axis=1).cumsum()
        nearest = -np.inf
        for sample, length in zip(chain[usable[chain]], lengths[usable[chain]], strict=True):
            if readings[sample] + length < nearest - _STEP:
                found.append(sample)
            else:
                nearest = readings[sample] + length
    return found


def _hidden(points: np.ndarray, thickness: np.ndarray) -> np.ndarray:
    """Return which of the hand's (S, 3) points lie behind another part of it."""
    rays, front = points[:, :2] / points[:, 2:], points[:, 2] - thickness
    covers = np.linalg.norm(rays[:, None] - rays, axis=2) * points[:, 2] < 1.2 * thickness
    return np.asarray((covers & (front[:, None] - front > 0.012)).any(axis=1))


def _biweight(misfit: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(0, 1 - misfit**2) ** 2)
