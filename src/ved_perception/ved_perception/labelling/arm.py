"""Where a hand and its arm can be in a depth image, judged by geometry alone."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ved_core.frames import Frame
from ved_core.lens import rays_of
from ved_core.poses import transform
from ved_core.rig import Rig
from ved_perception.hand.landmarks import KNUCKLES, WRIST, radii
from ved_perception.labelling.lifting import ALONG_BONES
from ved_perception.table import TABLE_MARGIN

# A sleeve's radius, and so the step of the walk up the arm.
ARM_RADIUS = 0.05
# An arm matters as far as this outside the workspace, since clouds are cropped to that.
_MARGIN = 0.1
_MOST_STEPS = 16
# A step needs this much surface to stand on, in square metres.
_LEAST_AREA = 0.0003
# The cosine of the sharpest turn, which a bent wrist or elbow makes.
_SHARPEST = -0.4


@dataclass(frozen=True)
class Arm:
    """The N readings above the table, in and about the workspace.

    Attributes:
        spine: (K, 3) points on the arm's visible side, from the wrist upward.
        pixels: The readings' rows and columns, as an index into an image.
        gaps: (N,) how far each is outside the skin that the landmarks and the spine suggest.
        on_hand: (N,) whether the hand is nearer to it than the arm is.
    """

    spine: np.ndarray
    pixels: tuple[np.ndarray, np.ndarray]
    gaps: np.ndarray
    on_hand: np.ndarray


def find_arm(frame: Frame, landmarks: np.ndarray, base_from_camera: np.ndarray, rig: Rig) -> Arm:
    """Follow the arm from the wrist of (21, 3) landmarks in the optical frame."""
    depth = frame.depth * np.float32(frame.depth_scale)
    rows, columns = np.nonzero(np.isfinite(depth) & (depth > 0))
    points = rays_of(np.column_stack([columns, rows]), frame.intrinsics)
    points *= depth[rows, columns, None]
    in_base = transform(base_from_camera, points)
    above = in_base[:, 2] > rig.table_height + TABLE_MARGIN
    keep = above & (rig.workspace.distance(in_base) <= _MARGIN + ARM_RADIUS)
    rows, columns, points = rows[keep], columns[keep], points[keep]

    bones, thickness = ALONG_BONES @ landmarks, ALONG_BONES @ radii()
    distances, nearest = KDTree(bones).query(points)
    from_hand = distances - thickness[nearest]
    area = (points[:, 2] / frame.intrinsics.fx) ** 2
    spine = _walk(points[from_hand > 0.01], area[from_hand > 0.01], landmarks)
    line = np.vstack([landmarks[WRIST], spine])
    from_arm = KDTree(np.vstack([line, (line[1:] + line[:-1]) / 2])).query(points)[0]
    # At the wrist, the hand's own skin is the better guide.
    on_hand = (nearest != WRIST) & (from_hand < from_arm - radii()[WRIST])
    gaps = np.where(on_hand, from_hand, from_arm - 0.7 * ARM_RADIUS)
    return Arm(spine, (rows, columns), gaps, on_hand)


def _walk(points: np.ndarray, area: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Step from the wrist along connected surface, turning with it as at an elbow."""
    place, spine = landmarks[WRIST], []
    heading = place - landmarks[list(KNUCKLES)].mean(axis=0)
    for _ in range(_MOST_STEPS):
        offsets = points - place
        lengths = np.linalg.norm(offsets, axis=1)
        straight = offsets @ heading / (lengths * np.linalg.norm(heading) + 1e-12)
        onward = (lengths > ARM_RADIUS) & (straight > _SHARPEST)
        # An arm that points at the camera hides its own next stretch, and needs a longer step.
        shells = (np.flatnonzero(onward & (lengths < k * ARM_RADIUS)) for k in (1.5, 2.5))
        ahead = next((shell for shell in shells if area[shell].sum() >= _LEAST_AREA), None)
        if ahead is None:
            break
        # Of the surfaces ahead, take the one most nearly straight on.
        step = np.average(offsets[ahead], axis=0, weights=np.exp(4 * straight[ahead]))
        same = np.linalg.norm(offsets[ahead] - step, axis=1) < 1.2 * ARM_RADIUS
        heading = offsets[ahead[same]].mean(axis=0) if same.any() else step
        place = place + heading
        spine.append(place)
        # Never turn back.
        points, area = points[lengths > ARM_RADIUS], area[lengths > ARM_RADIUS]
    return np.reshape(spine, (-1, 3))
