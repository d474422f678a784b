"""Pour ten balls from a cup into a bowl, and set the cup down."""

import numpy as np

from ved_core.motion import rotation_about
from ved_core.poses import make_pose, pointing_down
from ved_robot.description import GRIPPER_OPENING
from ved_sim.picking import SQUEEZE
from ved_sim.props import BLUE, FLOOR, GREEN, RED, vessel
from ved_sim.script import Script, nearby
from ved_sim.shapes import Body, Shape
from ved_sim.world import World

CUP, CUP_HEIGHT, BOWL, BOWL_HEIGHT, BALL = 0.07, 0.09, 0.16, 0.045, 0.02
ENOUGH = 8
# The cup pours toward +y, about the axis that the gripper opens along. The gripper starts leaning
# back, as far as keeps the wrist well off the table, and passes through pointing down as it pours.
LEAN = np.radians(70)
# The palm comes up to the rim, so the pads cover the cup's widest part even if they stop short.
_FINGERTIPS = (0, 0.023, 0.015)
CARRY_HEIGHT = 0.125
# The cup is set down beside the bowl, since nothing shows where it came from.
SET_DOWN = -0.17


class Task:
    def __init__(self, rng: np.random.Generator) -> None:
        self._cup = np.array([0.5, -0.14]) + rng.uniform(-0.075, 0.075, 2)
        self._bowl = np.array([0.5, 0.14]) + rng.uniform(-0.075, 0.075, 2)
        cup = vessel(CUP, -CUP_HEIGHT / 2, CUP_HEIGHT / 2, 0.003, 16, GREEN)
        bowl = vessel(BOWL, 0, BOWL_HEIGHT, 0.005, 20, BLUE)
        ball = (Shape((BALL, BALL, BALL), RED, ball=True),)
        pile = np.append(self._cup, FLOOR + BALL / 2) + _pile(rng.uniform(0, 2 * np.pi))
        self._balls = {f"ball_{n}": Body(ball, make_pose(at), 0.005) for n, at in enumerate(pile)}
        self.bodies = {
            "cup": Body(cup, make_pose((*self._cup, CUP_HEIGHT / 2)), mass=0.1),
            "bowl": Body(bowl, make_pose((*self._bowl, 0))),
            **self._balls,
        }

    def demonstrate(self, script: Script, rng: np.random.Generator) -> None:
        cup, bowl, standing = self._cup, self._bowl, CUP_HEIGHT / 2
        # The gripper has 15 mm to spare. Coming from the side, it nudges a round cup into place.
        script.move(nearby(_holding(cup, -0.095, 0.105), rng, 0.008), 0.17, 1.1)
        script.curve(_holding(cup, -0.095, standing), _holding(cup, 0, standing), duration=1.3)
        script.grip(CUP - SQUEEZE)
        script.move(nearby(_holding(cup, 0, CARRY_HEIGHT), rng, 0.008), speed=0.14)
        script.move(nearby(_holding(bowl, -0.07, CARRY_HEIGHT, 60), rng, 0.006), 0.16, 1.1)
        script.move(_holding(bowl, -0.05, CARRY_HEIGHT, 118), angular_speed=0.7)
        # The way back is another one, so that no pose has two futures.
        script.move(nearby(_holding(bowl, SET_DOWN, 0.1), rng, 0.006), angular_speed=1.1)
        script.move(_holding(bowl, SET_DOWN, standing + 0.004), speed=0.08)
        script.grip(GRIPPER_OPENING)
        script.move(_holding(bowl, SET_DOWN - 0.06, standing + 0.04), speed=0.12)

    def score(self, world: World) -> dict[str, bool]:
        balls = np.array([world.pose_of(name)[:3, 3] for name in self._balls])
        within = np.linalg.norm(balls[:, :2] - self._bowl, axis=1) < BOWL / 2
        poured = bool(np.sum(within & (balls[:, 2] < BOWL_HEIGHT)) >= ENOUGH)
        cup = world.pose_of("cup")
        standing = cup[2, 2] > np.cos(np.radians(5)) and cup[2, 3] < CUP_HEIGHT / 2 + 0.003
        outside = np.linalg.norm(cup[:2, 3] - self._bowl) > BOWL / 2
        return {
            "grasp": world.is_gripping("cup"),
            "pour": poured,
            "set_down": poured and bool(standing and outside) and world.is_at_rest("cup"),
        }


def _holding(beside: np.ndarray, y: float, height: float, tilt_degrees: float = 0) -> np.ndarray:
    """Return the gripper's pose for a cup whose centre is `y` from a place, and tilted."""
    x_axis = np.array([1.0, 0.0, 0.0])
    tilt = rotation_about(x_axis, -np.radians(tilt_degrees))
    cup = make_pose((beside[0], beside[1] + y, height), tilt)
    grip = make_pose(_FINGERTIPS, rotation_about(x_axis, LEAN)) @ pointing_down((0, 0, 0), np.pi)
    return np.asarray(cup @ grip)


def _pile(yaw: float) -> np.ndarray:
    """Return the centres of one ball, six around it, and three in the hollows on top."""
    radii = np.repeat([0, 0.0205, 0.0118], [1, 6, 3])
    angles = yaw + np.radians([0, *range(0, 360, 60), 30, 150, 270])
    heights = np.repeat([0, 0.0163], [7, 3])
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])
