"""Coloured triangles in rigid parts, and the robot's own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from xml.etree import ElementTree

import numpy as np
from numpy.typing import ArrayLike

from ved_core.cache import cached
from ved_core.rig import Arm
from ved_robot.description import describe_robot
from ved_robot.kinematics import Kinematics

# Raise this when the same description would give another mesh, or another hull.
_CACHE_VERSION = 1


@dataclass(frozen=True)
class Mesh:
    """
    Attributes:
        vertices: (V, 3), each in the frame of its part.
        parts: (V,) the index of the pose that moves each vertex.
        faces: (F, 3) indices into `vertices`.
        colors: (F, 3) in 0..1.
    """

    vertices: np.ndarray
    parts: np.ndarray
    faces: np.ndarray
    colors: np.ndarray

    def grown(self, parts: Iterable[int], margin: float) -> "Mesh":
        """Return the mesh with these parts stretched by `margin` at each side."""
        vertices = self.vertices.copy()
        for part in parts:
            if (own := self.parts == part).any():
                low, high = vertices[own].min(axis=0), vertices[own].max(axis=0)
                vertices[own] += margin * (2 * vertices[own] - low - high) / (high - low)
        return replace(self, vertices=vertices)

    def only(self, parts: Sequence[int]) -> "Mesh":
        kept = np.isin(self.parts, parts)
        faces = kept[self.faces[:, 0]]
        renumbered = (np.cumsum(kept) - 1).astype(np.int32)[self.faces[faces]]
        return Mesh(self.vertices[kept], self.parts[kept], renumbered, self.colors[faces])

    @staticmethod
    def solid(vertices: np.ndarray, faces: np.ndarray, color: ArrayLike, part: int) -> "Mesh":
        colors = np.tile(np.asarray(color, float), (len(faces), 1))
        return Mesh(vertices, np.full(len(vertices), part), faces, colors)

    @staticmethod
    def join(meshes: Sequence["Mesh"]) -> "Mesh":
        starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
        faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]
        return Mesh(
            np.concatenate([mesh.vertices for mesh in meshes]),
            np.concatenate([mesh.parts for mesh in meshes]).astype(np.int32),
            np.concatenate(faces).astype(np.int32),
            np.concatenate([mesh.colors for mesh in meshes]),
        )


@cache
def robot_mesh(arm: Arm) -> Mesh:
    """Return the robot's visible surface. Its parts are the links of `Kinematics`, in order."""

    def read() -> Mesh:
        # Importing trimesh and reading the files take most of a node's start.
        from ved_robot.visuals import link_surfaces

        return Mesh.join([Mesh.solid(*surface) for surface in link_surfaces(Kinematics(arm))])

    return cached(Mesh, shape_key(arm), read)


def shape_key(arm: Arm) -> tuple[int, bytes]:
    """Return all that a robot's surface depends on. airo-models' release is pinned."""
    return _CACHE_VERSION, ElementTree.tostring(describe_robot(arm))
