"""How far a robot's surface is from another's, and from upright cylinders."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import njit

from ved_core.cache import cached
from ved_core.rig import Arm
from ved_robot.mesh import Mesh, robot_mesh, shape_key

# The surface is sampled this finely, and the samples in each larger cell share a ball.
_SPACING, _BALL_CELL = 0.006, 0.035


@dataclass(frozen=True)
class Hull:
    """Points on a robot, grouped into balls. Methods take `Kinematics.link_poses`.

    Attributes:
        points: (N, 3) in their links' frames, sorted by ball.
        starts: (B + 1,) where each ball's points begin.
        balls: (B, 4) centres in their links' frames, and radii.
        links: (B,).
    """

    points: np.ndarray
    starts: np.ndarray
    balls: np.ndarray
    links: np.ndarray

    def placed(self, link_poses: np.ndarray) -> np.ndarray:
        """Return the (B, 4) balls in the base frame."""
        return _place(self.balls, self.links, link_poses)

    def gap_to_cylinders(
        self, link_poses: np.ndarray, centres: np.ndarray, radius: float, top: float
    ) -> float:
        """Return the distance to the nearest of the cylinders at (C, 2) that rise to `top`."""
        shape = (self.points, self.starts, self.placed(link_poses), self.links)
        return _cylinder_gap(*shape, link_poses, centres, radius, top)


@cache
def robot_hull(arm: Arm) -> Hull:
    return cached(Hull, (shape_key(arm), _SPACING, _BALL_CELL), lambda: _hull_of(robot_mesh(arm)))


def _hull_of(mesh: Mesh) -> Hull:
    import trimesh

    surface = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    samples, faces = trimesh.sample.sample_surface(surface, 30_000, seed=0)[:2]
    points = np.concatenate([mesh.vertices, samples])
    links = np.concatenate([mesh.parts, mesh.parts[mesh.faces[faces, 0]]])

    def cells(size: float) -> np.ndarray:
        indices = np.column_stack([links, points // size + 512]).astype(np.int64)
        return indices @ 1024 ** np.arange(4)

    kept = np.unique(cells(_SPACING), return_index=True)[1]
    groups = cells(_BALL_CELL)[kept]
    kept = kept[np.argsort(groups, kind="stable")]
    starts = np.unique(np.sort(groups), return_index=True)[1]
    balls = []
    for group in np.split(points[kept], starts[1:]):
        centre = (group.min(axis=0) + group.max(axis=0)) / 2
        balls.append([*centre, np.linalg.norm(group - centre, axis=1).max()])
    return Hull(points[kept], np.append(starts, len(kept)), np.array(balls), links[kept][starts])


@njit(cache=True)
def gap_between(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Return the least distance between two sets of balls, which errs on the small side."""
    gap = np.inf
    low, high = (theirs[:, 0] - theirs[:, 3]).min(), (theirs[:, 0] + theirs[:, 3]).max()
    # The arms stand side by side along x, so few balls come near enough in x to matter.
    apart = np.maximum(low - ours[:, 0], ours[:, 0] - high) - ours[:, 3]
    for i in np.argsort(apart):
        if apart[i] >= gap:
            break
        x, y, z, radius = ours[i, 0], ours[i, 1], ours[i, 2], ours[i, 3]
        for j in range(len(theirs)):
            squared = (x - theirs[j, 0]) ** 2 + (y - theirs[j, 1]) ** 2 + (z - theirs[j, 2]) ** 2
            bound = gap + radius + theirs[j, 3]
            if squared < bound * bound:
                gap = min(gap, np.sqrt(squared) - radius - theirs[j, 3])
    return gap


@njit(cache=True)
def _place(balls: np.ndarray, links: np.ndarray, poses: np.ndarray) -> np.ndarray:
    placed = balls.copy()
    for i in range(len(balls)):
        placed[i, 0], placed[i, 1], placed[i, 2] = _moved(poses[links[i]], balls[i])
    return placed


@njit(cache=True, inline="always")
def _moved(pose: np.ndarray, point: np.ndarray) -> tuple[float, float, float]:
    x, y, z = point[0], point[1], point[2]
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3],
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3],
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3],
    )


@njit(cache=True)
def _cylinder_gap(
    points: np.ndarray,
    starts: np.ndarray,
    balls: np.ndarray,
    links: np.ndarray,
    poses: np.ndarray,
    centres: np.ndarray,
    radius: float,
    top: float,
) -> float:
    def distance(x: float, y: float, z: float, can: int) -> float:
        beside = np.hypot(x - centres[can, 0], y - centres[can, 1]) - radius
        return np.hypot(max(beside, 0.0), max(z - top, 0.0))

    gap = np.inf
    for can in range(len(centres)):
        for ball in range(len(balls)):
            if distance(balls[ball, 0], balls[ball, 1], balls[ball, 2], can) - balls[ball, 3] < gap:
                for i in range(starts[ball], starts[ball + 1]):
                    x, y, z = _moved(poses[links[ball]], points[i])
                    gap = min(gap, distance(x, y, z, can))
    return gap
