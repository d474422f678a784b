"""Pull a drawer out of a small cabinet by its handle."""

import numpy as np

from ved_core.poses import invert, make_pose, pointing_down, turned_about_z
from ved_robot.description import GRIPPER_OPENING
from ved_sim.props import BLUE, RED, WHITE, open_box, slab
from ved_sim.script import Script, nearby
from ved_sim.shapes import Body, Shape, Slide
from ved_sim.world import World

DEPTH, WIDTH, HEIGHT, PANEL = 0.18, 0.2, 0.12, 0.008
TRAVEL, OPEN, PULL = 0.15, 0.12, 0.14
HANDLE_HEIGHT, HANDLE_GAP, HANDLE_LENGTH, BAR = 0.08, 0.03, 0.06, 0.015
CENTRE_OF_MASS_HEIGHT = 0.04
HOVER_HEIGHT = 0.155


class Task:
    def __init__(self, rng: np.random.Generator) -> None:
        angle, distance = rng.uniform(0, 2 * np.pi), 0.08 * rng.random() ** 0.5
        centre = np.array([0.5, 0.16]) + distance * np.array([np.cos(angle), np.sin(angle)])
        # The drawer opens along the cabinet's x axis, across the camera's view.
        yaw = -np.pi / 2 + np.radians(rng.uniform(-20, 20))
        self._pose = turned_about_z((*centre, CENTRE_OF_MASS_HEIGHT), yaw)
        self.bodies = {
            "cabinet": Body(_cabinet(), self._pose, mass=3.0, friction=1.0),
            "drawer": Body(_drawer(), self._pose, mass=0.3, slide=Slide("cabinet", TRAVEL, 3.0)),
        }

    def demonstrate(self, script: Script, rng: np.random.Generator) -> None:
        def at(pulled: float, height: float) -> np.ndarray:
            return self._pose @ _on_handle(pulled, height)

        script.move(nearby(at(0.005, HOVER_HEIGHT), rng, 0.008), speed=0.15)
        script.move(at(0, HANDLE_HEIGHT), speed=0.08)
        script.grip(0)
        script.move(at(PULL, HANDLE_HEIGHT), speed=0.08)
        script.grip(GRIPPER_OPENING)
        script.move(at(PULL + 0.02, HOVER_HEIGHT + 0.02), speed=0.12)

    def score(self, world: World) -> dict[str, bool]:
        drawer = world.pose_of("drawer")
        off_handle = (drawer @ _on_handle(0, HANDLE_HEIGHT) - world.gripper_pose())[:3, 3]
        return {
            "grasp": bool(np.linalg.norm(off_handle) < 0.04) and world.is_gripping("drawer"),
            "open": bool((invert(world.pose_of("cabinet")) @ drawer)[0, 3] >= OPEN),
        }


def _on_handle(pulled: float, height: float) -> np.ndarray:
    """Return, in the cabinet's frame, the pose whose fingers are at each side of the handle."""
    x = DEPTH / 2 + HANDLE_GAP + 0.003 + pulled
    return pointing_down((x, 0, height - CENTRE_OF_MASS_HEIGHT), -np.pi / 2)


def _cabinet() -> tuple[Shape, ...]:
    x, y = DEPTH / 2, WIDTH / 2
    return _about_centre(
        *open_box(DEPTH, WIDTH, 0, HEIGHT, PANEL, BLUE)[1:],
        slab((-x, -y, HEIGHT - PANEL), (x, y, HEIGHT), BLUE),
    )


def _drawer() -> tuple[Shape, ...]:
    """Return a tray, with an upright bar that stands off its front on two posts."""
    front, y = DEPTH / 2, BAR / 2
    back = front + HANDLE_GAP
    low, high = HANDLE_HEIGHT - HANDLE_LENGTH / 2, HANDLE_HEIGHT + HANDLE_LENGTH / 2
    return _about_centre(
        *open_box(DEPTH - 0.002, WIDTH - 2.5 * PANEL, PANEL, HEIGHT - PANEL - 0.001, PANEL, WHITE),
        slab((back, -y, low), (back + BAR, y, high), RED),
        *(slab((front - 0.002, -y, z), (back, y, z + 0.01), RED) for z in (low, high - 0.01)),
    )


def _about_centre(*shapes: Shape) -> tuple[Shape, ...]:
    lowered = make_pose((0, 0, -CENTRE_OF_MASS_HEIGHT))
    return tuple(Shape(shape.size, shape.color, lowered @ shape.pose) for shape in shapes)
