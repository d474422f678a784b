"""The surface of a hand and arm, as tapered capsules round the joints."""

from functools import cache
from itertools import pairwise

import cv2
import numpy as np

from ved_core.frames import Frame
from ved_perception.hand.landmarks import BONES, COUNT, FINGERS, KNUCKLES, WRIST
from ved_robot.mesh import Mesh
from ved_sim.hand.skeleton import Person

_FOREARM_LENGTH = 0.26
_ELBOW_RADIUS, _SHOULDER_RADIUS = 0.038, 0.048
_THUMB = FINGERS[0]
# After the landmarks come the elbow, the shoulder, and a point half way between each of these.
_BETWEEN = np.array([*pairwise(KNUCKLES), (_THUMB[0], KNUCKLES[0]), (WRIST, KNUCKLES[-1])])
_ELBOW, _SHOULDER, *_RIDGE, _WEB, _HEEL = range(COUNT, COUNT + 2 + len(_BETWEEN))
# The ball of the thumb, its web, the heel and the knuckles' ridge fill the palm.
_FLESH = (
    (WRIST, _THUMB[1]),
    (_THUMB[0], KNUCKLES[0]),
    (_THUMB[1], _WEB),
    (_HEEL, _WEB),
    *((WRIST, point) for point in _RIDGE),
    *pairwise(KNUCKLES),
)
_CAPSULES = np.array([*BONES, *_FLESH, (WRIST, _ELBOW), (_ELBOW, _SHOULDER)])
_SIDES, _RINGS = 14, 10
# Skin smooths over creases that are shallower than this.
_CREASE = 0.008
# In the camera's frame, from above and a little to one side.
_LIGHT = np.array([0.25, -0.6, -0.76])


def hand_mesh(person: Person, landmarks: np.ndarray, part: int) -> Mesh:
    """Return the hand and its arm, in the frame of the landmarks."""
    wrist = landmarks[WRIST]
    # The wrist bends part of the way toward where its owner stands.
    forearm = _unit(wrist - landmarks[list(KNUCKLES)].mean(axis=0))
    forearm = _unit(1.2 * forearm + _unit(person.shoulder - wrist))
    joints = np.vstack(
        [landmarks, wrist + person.scale * _FOREARM_LENGTH * forearm, person.shoulder]
    )
    radii = np.append(person.radii, person.scale * np.array([_ELBOW_RADIUS, _SHOULDER_RADIUS]))
    joints = np.vstack([joints, joints[_BETWEEN].mean(axis=1)])
    radii = np.append(radii, radii[_BETWEEN].mean(axis=1))

    along = _unit(joints[_CAPSULES[:, 1]] - joints[_CAPSULES[:, 0]])
    across = _unit(np.cross(along, np.eye(3)[np.argmin(np.abs(along), axis=1)]))
    axes = np.stack([across, np.cross(along, across), along], axis=1)
    ball, faces = _ball()
    ends = _CAPSULES[:, (ball[:, 2] > 0).astype(int)]
    vertices = joints[ends] + radii[ends, None] * (ball @ axes)
    faces = faces + len(ball) * np.arange(len(_CAPSULES))[:, None, None]
    return Mesh.solid(vertices.reshape(-1, 3), faces.reshape(-1, 3), person.skin, part)


def paint_skin(person: Person, frame: Frame, nearness: np.ndarray, mask: np.ndarray) -> None:
    """Shade the masked pixels of `frame` as one smooth surface, with no facets or seams."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    if min(width, height) < 2:
        return
    box = np.s_[y : y + height, x : x + width]
    inside = mask[box]
    depth = cv2.bilateralFilter(1 / np.maximum(nearness[box], np.float32(0.1)), 7, _CREASE, 2.5)
    down, right = (slope[inside] for slope in np.gradient(depth))
    normals = _unit(np.stack([right, down, -depth[inside] / frame.intrinsics.fx], axis=1))
    light = 0.4 + 0.35 * np.maximum(normals @ _LIGHT, 0) - 0.28 * normals[:, 2]
    # Light scatters under the skin, so its shadows are red.
    frame.color[box][inside] = 255 * person.skin * light.clip(0, 1)[:, None] ** (0.8, 1.05, 1.1)


@cache
def _ball() -> tuple[np.ndarray, np.ndarray]:
    """Return a unit sphere with its equator doubled, so that its halves can be drawn apart."""
    half = np.linspace(1e-6, np.pi / 2, _RINGS // 2)[:, None]
    latitudes, longitudes = np.vstack([-half[::-1], half]), np.arange(_SIDES) * 2 * np.pi / _SIDES
    ring = np.cos(latitudes) * np.exp(1j * longitudes)
    heights = np.broadcast_to(np.sin(latitudes), ring.shape)
    index = np.arange(ring.size).reshape(ring.shape)
    beside = np.roll(index, 1, axis=1)
    corners = [(index[:-1], beside[:-1], index[1:]), (beside[:-1], beside[1:], index[1:])]
    faces = np.concatenate([np.stack(triangle, axis=-1).reshape(-1, 3) for triangle in corners])
    return np.stack([ring.real, ring.imag, heights], axis=-1).reshape(-1, 3), faces


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
