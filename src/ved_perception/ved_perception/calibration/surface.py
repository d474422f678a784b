"""Refines a camera's pose by laying the depth that it saw on the robot's mesh, with Open3D."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ved_core.extras import import_extra
from ved_core.poses import transform
from ved_perception.calibration.hand_eye import Estimate, Sight, fit, rms
from ved_perception.outline import Outliner
from ved_perception.table import sample_points

# A reading further than this from the model is of something else: the board, a cable, a hand.
GATE = 0.015
MIN_POINTS = 30
_ROUNDS = 3


class Surface:
    """The robot in one view: its mesh, and the (N, 3) readings of it in the optical frame."""

    def __init__(self, outliner: Outliner, sight: Sight, base_from_camera: np.ndarray) -> None:
        view, mesh, open3d = sight.view, outliner.mesh, import_extra("calibration")
        outline = outliner(view.frame.intrinsics, base_from_camera, view.joints, view.width)
        own = outline.interior() & (np.abs(outline.gaps(view.frame)) < GATE)
        depth = np.where(own, view.frame.depth, view.frame.depth.dtype.type(0))
        self.points = sample_points(replace(view.frame, depth=depth))
        poses = outliner.kinematics.link_poses(view.joints, view.width)[mesh.parts]
        vertices = np.einsum("vij,vj->vi", poses[:, :3, :3], mesh.vertices) + poses[:, :3, 3]
        self._scene = open3d.t.geometry.RaycastingScene()
        self._scene.add_triangles(vertices.astype(np.float32), mesh.faces.astype(np.uint32))

    def planes(self, base_from_camera: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the mesh's closest point to each reading, and its normal there."""
        placed = transform(base_from_camera, self.points).astype(np.float32)
        closest = self._scene.compute_closest_points(placed)
        return closest["points"].numpy(), closest["primitive_normals"].numpy()


def refine(
    start: Estimate, sights: Sequence[Sight], outliner: Outliner
) -> tuple[Estimate, float, float] | None:
    """Return a fit to both corners and mesh, with the readings' RMS distance before and after.

    Returns None if too little of the robot is seen.
    """
    seen = [(sight, Surface(outliner, sight, start.base_from_camera)) for sight in sights]
    seen = [(sight, surface) for sight, surface in seen if len(surface.points) >= MIN_POINTS]
    if len(seen) < len(sights) / 2:
        return None
    points = np.concatenate([surface.points for _, surface in seen])
    # A depth camera's errors are shared by a whole view, so many readings are worth little more
    # than few. A view's readings count as many as its corners, each in units of its own scatter.
    shares = np.concatenate(
        [np.full(len(s.points), sight.view.pixels.size / len(s.points)) for sight, s in seen]
    )

    def planes(estimate: Estimate) -> np.ndarray:
        return np.hstack([surface.planes(estimate.base_from_camera) for _, surface in seen])

    def distances(estimate: Estimate, onto: np.ndarray) -> np.ndarray:
        return ((transform(estimate.base_from_camera, points) - onto[0]) * onto[1]).sum(axis=1)

    estimate, before = start, rms(distances(start, planes(start)))
    for _ in range(_ROUNDS):
        onto = planes(estimate)
        scatter_px = rms(np.concatenate([sight.misses(estimate) for sight in sights]))
        weights = np.sqrt(shares) * scatter_px / rms(distances(estimate, onto))
        estimate = fit(estimate, sights, also=lambda e, o=onto, w=weights: w * distances(e, o))  # type: ignore[misc]
    return estimate, before, rms(distances(estimate, planes(estimate)))
