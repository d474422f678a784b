"""Turn a dish by its rim until its tab points at the robot."""

import numpy as np

from ved_core.poses import pointing_down, turned_about_z
from ved_robot.description import GRIPPER_OPENING
from ved_sim.props import RED, WHITE
from ved_sim.script import Script
from ved_sim.shapes import Body, Shape
from ved_sim.world import World

RADIUS, HEIGHT, WALL, TAB = 0.10, 0.02, 0.005, 0.04
CENTRE_OF_MASS_HEIGHT = 0.005
RIM_RADIUS, RIM_PIECES = RADIUS - WALL / 2, 48
GOAL = np.pi
TIP_HEIGHT, HOVER_HEIGHT = 0.009, 0.06


class Task:
    def __init__(self, rng: np.random.Generator) -> None:
        self._centre = np.array([0.5, 0.0]) + rng.uniform(-0.1, 0.1, 2)
        self._offset = rng.choice([-1, 1]) * np.radians(rng.uniform(45, 120))
        pose = turned_about_z((*self._centre, CENTRE_OF_MASS_HEIGHT), GOAL + self._offset)
        self.bodies = {"dish": Body(_dish(), pose, mass=0.2)}

    def demonstrate(self, script: Script, rng: np.random.Generator) -> None:
        # A quarter turn from the tab, the gripper does not hide it. The spread keeps a policy
        # from releasing at one angle of the gripper, wherever the tab is.
        end = GOAL - np.sign(self._offset) * np.pi / 2 + np.radians(rng.uniform(-15, 15))
        start = end + self._offset
        script.move(self._on_rim(start, HOVER_HEIGHT))
        script.move(self._on_rim(start, TIP_HEIGHT), speed=0.08)
        script.grip(0)
        script.follow(
            lambda done: self._on_rim(start - done * self._offset, TIP_HEIGHT),
            duration=abs(self._offset) / 0.6,
        )
        # A policy's timing is blurred, and without this pause it lets go while still turning.
        script.wait(0.3)
        script.grip(GRIPPER_OPENING)
        script.move(self._on_rim(end, 2 * HOVER_HEIGHT), speed=0.12)

    def score(self, world: World) -> dict[str, bool]:
        dish = world.pose_of("dish")
        aligned = dish[:2, 0] @ (np.cos(GOAL), np.sin(GOAL)) >= np.cos(np.radians(10))
        in_place = np.linalg.norm(dish[:2, 3] - self._centre) < 0.04
        return {
            "grasp": world.is_gripping("dish"),
            "rotate": bool(aligned and in_place and world.is_clear_of("dish", 0.02)),
        }

    def _on_rim(self, angle: float, height: float) -> np.ndarray:
        position = self._centre + RIM_RADIUS * np.array([np.cos(angle), np.sin(angle)])
        return pointing_down((*position, height), angle)


def _dish() -> tuple[Shape, ...]:
    """Return a floor, a rim of boxes, and a tab on the x axis that is level with the rim's top."""

    def at(angle: float, radius: float, height: float) -> np.ndarray:
        x, y = radius * np.cos(angle), radius * np.sin(angle)
        return turned_about_z((x, y, height - CENTRE_OF_MASS_HEIGHT), angle)

    piece = (WALL, 2 * RADIUS * np.tan(np.pi / RIM_PIECES), HEIGHT - WALL)
    angles = np.linspace(0, 2 * np.pi, RIM_PIECES, endpoint=False)
    return (
        Shape((2 * RADIUS, 2 * RADIUS, WALL), WHITE, at(0, 0, WALL / 2), round=True),
        *(Shape(piece, WHITE, at(angle, RIM_RADIUS, (HEIGHT + WALL) / 2)) for angle in angles),
        Shape((TAB, TAB, 0.003), RED, at(0, RADIUS + TAB / 2, HEIGHT - 0.0015)),
    )
