"""Push a block into a bay without lifting it."""

from itertools import product

import numpy as np

from ved_core.poses import invert, make_pose, pointing_down, transform, turned_about_z
from ved_sim.props import GREEN, YELLOW, walls
from ved_sim.script import Script, nearby
from ved_sim.shapes import Body, Shape
from ved_sim.world import World

BLOCK, BAY, BAY_HEIGHT, WALL = 0.05, 0.10, 0.03, 0.01
MAX_LIFT = 0.005
TIP_HEIGHT, HOVER_HEIGHT = 0.018, 0.08
# Fingers a little apart touch the block in two places, so that it cannot swing off to one side.
FORK = 0.02
# How far behind the block's centre the fingers come down, and how far into the bay they go.
RUN_UP, PUSHED_IN = 0.065, 0.02
_CORNERS = BLOCK * np.array(list(product((-0.5, 0.5), repeat=3)))


class Task:
    def __init__(self, rng: np.random.Generator) -> None:
        self._block = np.array([0.5, -0.14]) + rng.uniform(-0.1, 0.1, 2)
        self._heading = np.pi / 2 + np.radians(rng.uniform(-20, 20))
        self._mouth = self._block + rng.uniform(0.15, 0.25) * _direction(self._heading)
        self._inward = self._heading + np.radians(rng.uniform(-10, 10))
        self._lifted = False
        block = turned_about_z((*self._block, BLOCK / 2), rng.uniform(0, 2 * np.pi))
        # The bay's x axis points out of its mouth, where the first wall is left out.
        outer = BAY + 2 * WALL
        bay = turned_about_z((*self._mouth, 0), self._inward + np.pi) @ make_pose(
            (-outer / 2, 0, 0)
        )
        self.bodies = {
            "block": Body((Shape((BLOCK, BLOCK, BLOCK), YELLOW),), block, mass=0.1),
            "bay": Body(walls(outer, outer, 0, BAY_HEIGHT, WALL, GREEN)[1:], bay),
        }

    def demonstrate(self, script: Script, rng: np.random.Generator) -> None:
        # The push sets off a little askew, and steers back onto the bay's axis.
        heading = self._heading + np.radians(rng.uniform(-6, 6))
        start = self._block - RUN_UP * _direction(heading)
        end = self._mouth + PUSHED_IN * _direction(self._inward)
        length = float(np.linalg.norm(end - start))
        bends = (
            start + length / 3 * _direction(heading),
            end - length / 3 * _direction(self._inward),
        )
        controls = np.array([start, *bends, end])

        def push(t: float) -> np.ndarray:
            position = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3] @ controls
            x, y = [(1 - t) ** 2, 2 * t * (1 - t), t**2] @ np.diff(controls, axis=0)
            return _facing(position, TIP_HEIGHT, np.arctan2(y, x))

        script.move(nearby(_facing(start, HOVER_HEIGHT, heading), rng, 0.008), speed=0.17)
        script.move(push(0), speed=0.09)
        script.squeezes = False
        script.grip(FORK)
        script.follow(push, duration=length / 0.1)
        away = end - 0.02 * _direction(self._inward)
        script.move(_facing(away, HOVER_HEIGHT + 0.02, self._inward), speed=0.12)

    def score(self, world: World) -> dict[str, bool]:
        block = world.pose_of("block")
        self._lifted |= bool(block[2, 3] - BLOCK / 2 > MAX_LIFT)
        corners = transform(invert(world.pose_of("bay")) @ block, _CORNERS)
        inside = np.abs(corners[:, :2]).max() <= BAY / 2 + WALL
        return {
            "touch": not world.is_clear_of("block", 0.0005),
            "push": bool(inside) and not self._lifted,
        }


def _direction(angle: float) -> np.ndarray:
    return np.array([np.cos(angle), np.sin(angle)])


def _facing(position: np.ndarray, height: float, heading: float) -> np.ndarray:
    """Return the pose whose fingers are side by side for a push toward `heading`."""
    return pointing_down((*position, height), heading + np.pi / 2)
