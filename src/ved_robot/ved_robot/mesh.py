"""Coloured triangles in rigid parts, and the robot's own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import trimesh
from numpy.typing import ArrayLike

from ved_core.poses import transform
from ved_core.rig import Arm
from ved_robot.description import attribute_of, numbers_of, origin_of
from ved_robot.kinematics import Kinematics

# Vertices this close merge. That is under three pixels at 0.8 m, and leaves a sixth of the faces.
MERGE_DISTANCE = 0.004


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
    kinematics = Kinematics(arm)
    meshes = []
    for link in kinematics.description.findall("link"):
        part = kinematics.links.index(link.attrib["name"])
        for visual in link.findall("visual"):
            for vertices, faces, color in _surfaces(visual):
                placed = transform(origin_of(visual), vertices)
                if link.attrib["name"] == "base_link_inertia":
                    # The model's cable hangs below the base, where a real one has its table.
                    placed[:, 2] = np.maximum(placed[:, 2], 0)
                meshes.append(Mesh.solid(*_merge_close_vertices(placed, faces), color, part))
    return Mesh.join(meshes)


def _surfaces(visual: Element) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield vertices, faces and colour for each material of a URDF visual."""
    surfaces: list[Any]
    if uri := attribute_of(visual, "geometry/mesh", "filename"):
        surfaces = list(trimesh.load_scene(uri.removeprefix("file://")).geometry.values())
    else:
        surfaces = [trimesh.creation.box(numbers_of(visual, "geometry/box", "size"))]
    scale = numbers_of(visual, "geometry/mesh", "scale", "1 1 1")
    for surface in surfaces:
        color = numbers_of(visual, "material/color", "rgba", "")
        if not len(color):
            color = surface.visual.material.main_color / 255
        yield np.array(surface.vertices) * scale, np.array(surface.faces), color[:3]


def _merge_close_vertices(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cells = np.floor(vertices / MERGE_DISTANCE).astype(np.int64) @ [1, 2**20, 2**40]
    _, merged, counts = np.unique(cells, return_inverse=True, return_counts=True)
    means = np.stack([np.bincount(merged, axis) for axis in vertices.T], axis=1) / counts[:, None]
    faces = np.sort(merged[faces], axis=1)
    return means, np.unique(faces[(np.diff(faces) > 0).all(axis=1)], axis=0)
