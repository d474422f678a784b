"""Rigid bodies made of simple shapes: one description serves physics and rendering."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from ved_core.cache import cached
from ved_core.poses import transform
from ved_robot.mesh import Mesh

Color = tuple[float, float, float]


@dataclass(frozen=True)
class Shape:
    """A box of `size`, or the upright cylinder or ball that just fits, at `pose` in its body."""

    size: tuple[float, float, float]
    color: Color
    pose: np.ndarray = field(default_factory=lambda: np.eye(4))
    round: bool = False
    ball: bool = False

    def mesh(self, part: int) -> Mesh:
        if self.ball:
            unit = primitive("icosphere", 2, 0.5)
        else:
            unit = primitive("cylinder", 0.5, 1, 48) if self.round else primitive("box")
        vertices = transform(self.pose, unit.vertices * self.size)
        return Mesh.solid(vertices, unit.faces, self.color, part)


@dataclass(frozen=True)
class Slide:
    """A joint on which a body slides out of the one named `base`, along its own x axis.

    Attributes:
        resistance: The force that it takes to move, in newtons.
    """

    base: str
    travel: float
    resistance: float


@dataclass(frozen=True)
class Body:
    """A body whose origin is its centre of mass. One with no mass is fixed."""

    shapes: tuple[Shape, ...]
    pose: np.ndarray
    mass: float = 0.0
    friction: float = 0.5
    slide: Slide | None = None


@cache
def primitive(name: str, *arguments: object) -> Mesh:
    """Return a shape of `trimesh.creation`, which is kept because trimesh is slow to import."""

    def make() -> Mesh:
        import trimesh

        shape = getattr(trimesh.creation, name)(*arguments)
        return Mesh.solid(np.array(shape.vertices), np.array(shape.faces), (0, 0, 0), 0)

    return cached(Mesh, (name, arguments), make)
