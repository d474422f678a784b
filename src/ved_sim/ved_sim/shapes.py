"""Rigid bodies made of boxes and cylinders: one description serves physics and rendering."""

from dataclasses import dataclass, field

import numpy as np
import trimesh

from ved_core.poses import transform
from ved_robot.mesh import Mesh

Color = tuple[float, float, float]


@dataclass(frozen=True)
class Shape:
    """A box of `size`, or the upright cylinder that just fits in it, at `pose` in its body."""

    size: tuple[float, float, float]
    color: Color
    pose: np.ndarray = field(default_factory=lambda: np.eye(4))
    round: bool = False

    def mesh(self, part: int) -> Mesh:
        unit = trimesh.creation.cylinder(0.5, 1, 48) if self.round else trimesh.creation.box()
        vertices = transform(self.pose, np.array(unit.vertices) * self.size)
        return Mesh.solid(vertices, np.array(unit.faces), self.color, part)


@dataclass(frozen=True)
class Body:
    """A body whose origin is its centre of mass. One with no mass is fixed."""

    shapes: tuple[Shape, ...]
    pose: np.ndarray
    mass: float = 0.0
    friction: float = 0.5
