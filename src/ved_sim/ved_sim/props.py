"""Shapes and colours that several tasks use. None is black, which is the CER's colour."""

import numpy as np

from ved_core.poses import make_pose, turned_about_z
from ved_sim.shapes import Color, Shape

RED, GREEN, BLUE = (0.85, 0.12, 0.1), (0.15, 0.7, 0.25), (0.15, 0.35, 0.9)
YELLOW, WHITE = (0.95, 0.8, 0.1), (0.92, 0.92, 0.95)
FLOOR = 0.004


def slab(low: tuple[float, float, float], high: tuple[float, float, float], color: Color) -> Shape:
    """Return the box between two corners."""
    x, y, z = np.subtract(high, low)
    return Shape((x, y, z), color, make_pose(np.add(low, high) / 2))


def walls(
    length: float, width: float, bottom: float, top: float, thickness: float, color: Color
) -> tuple[Shape, ...]:
    """Return four walls, with these outer sizes along x and y. The one at +x comes first."""
    x, y = length / 2, width / 2
    return (
        slab((x - thickness, -y, bottom), (x, y, top), color),
        slab((-x, -y, bottom), (thickness - x, y, top), color),
        slab((-x, y - thickness, bottom), (x, y, top), color),
        slab((-x, -y, bottom), (x, thickness - y, top), color),
    )


def open_box(
    length: float, width: float, bottom: float, top: float, thickness: float, color: Color
) -> tuple[Shape, ...]:
    x, y = length / 2, width / 2
    floor = slab((-x, -y, bottom), (x, y, bottom + FLOOR), color)
    return (*walls(length, width, bottom, top, thickness, color), floor)


def vessel(
    diameter: float, bottom: float, top: float, thickness: float, pieces: int, color: Color
) -> tuple[Shape, ...]:
    """Return a round floor, and a wall of flat pieces around it."""
    size = (thickness, diameter * np.tan(np.pi / pieces), top - bottom)
    piece = make_pose(((diameter - thickness) / 2, 0, (bottom + top) / 2))
    angles = np.linspace(0, 2 * np.pi, pieces, endpoint=False)
    floor = (diameter - thickness, diameter - thickness, FLOOR)
    return (
        Shape(floor, color, make_pose((0, 0, bottom + FLOOR / 2)), round=True),
        *(Shape(size, color, turned_about_z((0, 0, 0), angle) @ piece) for angle in angles),
    )
