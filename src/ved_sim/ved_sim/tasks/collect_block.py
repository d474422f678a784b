"""Pick up a cube and put it in a box."""

import numpy as np

from ved_core.poses import make_pose, pointing_down, turned_about_z
from ved_sim.picking import ACROSS_VIEW, is_picked, pick, place, rests_in
from ved_sim.props import BLUE, FLOOR, RED, open_box
from ved_sim.script import Script
from ved_sim.shapes import Body, Shape
from ved_sim.world import World

CUBE, BOX, BOX_HEIGHT, WALL = 0.04, 0.12, 0.04, 0.005
TIP_HEIGHT, RELEASE_HEIGHT, CARRY_HEIGHT = 0.015, 0.055, 0.09


class Task:
    def __init__(self, rng: np.random.Generator) -> None:
        self._cube = np.array([0.48, -0.09]) + rng.uniform(-0.12, 0.12, 2)
        # A cube repeats itself every quarter turn, so this is any yaw.
        self._yaw = ACROSS_VIEW + rng.uniform(-np.pi / 4, np.pi / 4)
        self._box = np.array([0.48, 0.22]) + rng.uniform(-0.06, 0.06, 2)
        cube = turned_about_z((*self._cube, CUBE / 2), self._yaw)
        self.bodies = {
            "cube": Body((Shape((CUBE, CUBE, CUBE), RED),), cube, mass=0.05),
            "box": Body(open_box(BOX, BOX, 0, BOX_HEIGHT, WALL, BLUE), make_pose((*self._box, 0))),
        }

    def demonstrate(self, script: Script, rng: np.random.Generator) -> None:
        pick(script, rng, pointing_down((*self._cube, TIP_HEIGHT), self._yaw), CUBE, CARRY_HEIGHT)
        place(script, rng, (*self._box, RELEASE_HEIGHT), CARRY_HEIGHT)

    def score(self, world: World) -> dict[str, bool]:
        return {
            "pick": is_picked(world, "cube"),
            "place": rests_in(world, "cube", self._box, BOX, below=FLOOR + CUBE / 2 + 0.005),
        }
