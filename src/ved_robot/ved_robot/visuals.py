"""Reads a robot's visible surface from its description's mesh files."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import trimesh

from ved_core.poses import transform
from ved_robot.description import attribute_of, numbers_of, origin_of
from ved_robot.kinematics import Kinematics

# Vertices this close merge. That is under three pixels at 0.8 m, and leaves a sixth of the faces.
MERGE_DISTANCE = 0.004

Surface = tuple[np.ndarray, np.ndarray, np.ndarray]


def link_surfaces(kinematics: Kinematics) -> Iterator[tuple[*Surface, int]]:
    """Yield vertices in a link's frame, their faces, their colour and the link's number."""
    for link in kinematics.description.findall("link"):
        part = kinematics.links.index(link.attrib["name"])
        for visual in link.findall("visual"):
            for vertices, faces, color in _surfaces(visual):
                placed = transform(origin_of(visual), vertices)
                if link.attrib["name"] == "base_link_inertia":
                    # The model's cable hangs below the base, where a real one has its table.
                    placed[:, 2] = np.maximum(placed[:, 2], 0)
                yield *_merge_close_vertices(placed, faces), color, part


def _surfaces(visual: Element) -> Iterator[Surface]:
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
