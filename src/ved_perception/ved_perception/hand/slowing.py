"""Plays a hand's motion at the control rate, more slowly wherever the robot could not follow."""

from itertools import pairwise

import numpy as np

from ved_core.chunks import STEP
from ved_core.motion import interpolate, separation
from ved_core.rig import Limits
from ved_core.series import runs_of
from ved_perception.hand.retarget import Motion
from ved_robot.description import GRIPPER_SPEED


def slow_down(stamps: np.ndarray, motion: Motion, limits: Limits) -> tuple[np.ndarray, Motion]:
    """Return the frame to show at each STEP, and the motion at those steps.

    A stretch that is too fast takes a whole number of extra steps. Within it, frames repeat while
    the gripper moves evenly. Everywhere else, each step has its own frame's pose.
    """
    count = round((stamps[-1] - stamps[0]) / STEP) + 1
    frames = np.arange(len(stamps))
    # Positions along the recording, in frames. Only a gap between frames gives fractions.
    due = stamps[0] + STEP * np.arange(count)
    places = np.interp(due, stamps, frames)
    nearest = np.rint(places).astype(int)
    places = np.where(np.abs(stamps[nearest] - due) < STEP / 2, nearest, places)
    motion = _sample(motion, places)

    moves = np.reshape([separation(*pair) for pair in pairwise(motion.poses)], (-1, 2))
    seconds = [
        *(moves / (limits.speed, limits.angular_speed)).T,
        abs(np.diff(motion.widths)) / GRIPPER_SPEED,
    ]
    steps = np.maximum(1, np.max(seconds, axis=0) / STEP - 1e-9)
    for start, end in runs_of(steps > 1):
        steps[start:end] *= np.ceil(steps[start:end].sum()) / steps[start:end].sum()
    reached = np.cumsum([0, *steps])
    slowed = np.interp(np.arange(round(reached[-1]) + 1), reached, np.arange(count)).round(9)

    shown = np.rint(np.interp(slowed, np.arange(count), places)).astype(int)
    return shown, _sample(motion, slowed)


def _sample(motion: Motion, places: np.ndarray) -> Motion:
    poses, frames = motion.poses, np.arange(len(motion.poses))
    sampled = [interpolate(poses[int(p)], poses[int(np.ceil(p))], p % 1) for p in places]
    widths = (np.interp(places, frames, values) for values in (motion.widths, motion.commands))
    return Motion(np.array(sampled), *widths)
