"""Move a can from a bin to one compartment of another."""

from itertools import product

import numpy as np

from ved_core.poses import make_pose, pointing_down
from ved_sim.picking import ACROSS_VIEW, is_picked, pick, place, rests_in
from ved_sim.props import BLUE, FLOOR, GREEN, RED, open_box
from ved_sim.script import Script
from ved_sim.shapes import Body, Shape
from ved_sim.world import World

DIAMETER, HEIGHT = 0.05, 0.08
BIN, COMPARTMENT, WALL_HEIGHT, WALL, WALL_GAP = 0.32, 0.14, 0.04, 0.005, 0.05
BIN_CENTRE, SHELF_CENTRE = np.array([0.5, -0.17]), np.array([0.5, 0.16])
# Of the four compartments, the one nearest to the bin and the camera.
GOAL = SHELF_CENTRE + COMPARTMENT / 2 * np.array([1, -1])
TIP_HEIGHT, CARRY_HEIGHT = 0.055, 0.125


class Task:
    def __init__(self, rng: np.random.Generator) -> None:
        reach = BIN / 2 - WALL - WALL_GAP - DIAMETER / 2
        self._can = BIN_CENTRE + rng.uniform(-reach, reach, 2)
        can = Shape((DIAMETER, DIAMETER, HEIGHT), RED, round=True)
        self.bodies = {
            "can": Body((can,), make_pose((*self._can, FLOOR + HEIGHT / 2)), mass=0.1),
            "bin": Body(
                open_box(BIN, BIN, 0, WALL_HEIGHT, WALL, BLUE), make_pose((*BIN_CENTRE, 0))
            ),
        }
        compartment = open_box(COMPARTMENT, COMPARTMENT, 0, WALL_HEIGHT, WALL, GREEN)
        for number, corner in enumerate(product((-0.5, 0.5), repeat=2)):
            centre = SHELF_CENTRE + COMPARTMENT * np.array(corner)
            self.bodies[f"compartment_{number}"] = Body(compartment, make_pose((*centre, 0)))

    def demonstrate(self, script: Script, rng: np.random.Generator) -> None:
        grasp = pointing_down((*self._can, TIP_HEIGHT), ACROSS_VIEW)
        pick(script, rng, grasp, DIAMETER, CARRY_HEIGHT)
        place(script, rng, (*GOAL, TIP_HEIGHT + 0.008), CARRY_HEIGHT)

    def score(self, world: World) -> dict[str, bool]:
        return {
            "pick": is_picked(world, "can"),
            "place": rests_in(world, "can", GOAL, COMPARTMENT, below=FLOOR + HEIGHT / 2 + 0.005),
        }
