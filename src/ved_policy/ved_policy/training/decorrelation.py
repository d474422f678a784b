"""Configuration decorrelation (VED paper, IV-C): move the gripper, and teach the way back.

The gripper's place then no longer tells how far the task has come, so a policy must read the scene.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numba import njit

from ved_core.motion import rotation_about, separation, straight_path, turned
from ved_core.phases import FREE_PHASES, Phase, find_phases
from ved_core.poses import HALF_TURN
from ved_core.rig import Rig
from ved_core.seeds import random_direction
from ved_core.series import runs_of
from ved_policy.training.demonstrations import Demonstration
from ved_policy.training.recipe import Decorrelation
from ved_robot.description import GRIPPER_LENGTH, gripper_boxes, lowest_point

# Points lower than this over the table may be its depth noise, and are no obstacle.
NOISE_FLOOR = 0.012
# The gripper touches what is this near. It takes the straight way back only with more room.
CONTACT = 0.004
ROOM = 0.015
_LIFTS = (0.035, 0.06, 0.1)
_TRIES = 10
_STANDING_LIFT, _STANDING_LEAN = 0.005, np.radians(5)
# A thing that has less far to go than this looks finished, and is not worth grasping again.
_UNFINISHED = 0.015
# What hides the scene: the gripper's boxes and the wrist's, grown as the mask is.
WRIST = [[(-0.045, -0.045, -0.3), (0.045, 0.045, -GRIPPER_LENGTH)]]
_MASK_GROWTH = 0.01


@dataclass(frozen=True)
class Detour:
    """A moved gripper, the scene as it would look, and the way back: (K, 4, 4) and (K,) widths."""

    pose: np.ndarray
    width: float
    scene: np.ndarray
    recovery: np.ndarray
    commands: np.ndarray


class Decorrelator:
    """Makes detours from one demonstration, using only its clouds, poses and widths."""

    def __init__(self, demonstration: Demonstration, rig: Rig, config: Decorrelation) -> None:
        self._demo, self._rig, self._config = demonstration, rig, config
        phases = find_phases(demonstration.poses[:, :3, 3], demonstration.widths)
        free = np.isin(phases, FREE_PHASES)
        sizes = np.diff(demonstration.starts)
        # While the gripper is free the scene is still, so the fullest clouds of that stretch
        # show what the arm hides at the other steps.
        self._views: dict[int, np.ndarray] = {}
        for start, end in runs_of(free):
            fullest = start + np.argsort(-sizes[start:end])[: (end - start + 2) // 3]
            obstacles = self._obstacles(demonstration.scene(fullest[0]))
            for step in range(start, end):
                boxes = gripper_boxes(demonstration.widths[step])
                if not touches(obstacles, demonstration.poses[step : step + 1], boxes, CONTACT):
                    self._views[step] = fullest
        self._grasps = _regrasps(demonstration, phases) if config.regrasp else {}
        self._views |= {step: np.array([step]) for step in self._grasps}

    def is_eligible(self, step: int) -> bool:
        return step in self._views

    def detour(self, step: int, rng: np.random.Generator) -> Detour | None:
        """Return a detour from an eligible step, or None if a few tries find no valid one."""
        # The steps in which the fingers close again. The one before them has the open width.
        closing = self._grasps.get(step, np.empty(0, int))
        opened = closing[0] - 1 if len(closing) else step
        target, width = self._demo.poses[step], self._demo.widths[opened]
        views, config = self._views[step], self._config
        scene = self._demo.scene(views[rng.integers(len(views))])
        obstacles = self._obstacles(scene)
        elsewhere = config.from_other_steps and rng.random() < config.from_other_steps
        max_shift = config.max_shift / 2 if elsewhere else config.max_shift
        for _ in range(_TRIES):
            around = self._demo.poses[rng.integers(len(self._demo))] if elsewhere else target
            turn = rotation_about(random_direction(rng), rng.uniform(0, config.max_angle))
            pose = turned(turn, around)
            pose[:3, 3] += random_direction(rng) * max_shift * rng.random() ** 0.5
            # The CER looks the same after half a turn, so the way back must be the shorter one.
            pose = min(pose, pose @ HALF_TURN, key=lambda twin: separation(twin, target)[1])
            recovery = self._way_back(pose, target, width, obstacles)
            if recovery is not None:
                boxes = np.concatenate([gripper_boxes(width), WRIST])
                eye = self._demo.base_from_camera[step, :3, 3].copy()
                if len(visible := scene[~shadowed(scene, eye, pose, boxes)]):
                    commands = self._demo.commands[[*[opened] * len(recovery), *closing]]
                    recovery = np.concatenate([recovery, np.tile(target, (len(closing), 1, 1))])
                    return Detour(pose, width, visible, recovery, commands)
        return None

    def _obstacles(self, scene: np.ndarray) -> np.ndarray:
        return np.asarray(scene[scene[:, 2] > self._rig.table_height + NOISE_FLOOR])

    def _way_back(
        self, start: np.ndarray, target: np.ndarray, width: float, obstacles: np.ndarray
    ) -> np.ndarray | None:
        """Return the straight way if it has room, else one that lifts over the obstacles."""
        boxes, table = gripper_boxes(width), self._rig.table_height
        floor = min(table + NOISE_FLOOR, lowest_point(target, width) - 1e-3)

        def is_valid(poses: np.ndarray, margin: float) -> bool:
            return bool(
                self._rig.workspace.contains(poses[:, :3, 3]).all()
                and lowest_point(poses, width) >= floor
                and not touches(obstacles, poses, boxes, margin)
            )

        if not is_valid(start[None], CONTACT):
            return None
        if is_valid(path := self._through([start, target]), ROOM):
            return path
        top = obstacles[:, 2].max(initial=table)
        for lift in _LIFTS:
            corners = [start, *_raised(start, top + lift), *_raised(target, top + lift), target]
            if is_valid(path := self._through(corners), CONTACT):
                return path
        return None

    def _through(self, corners: list[np.ndarray]) -> np.ndarray:
        limits = self._config.max_step, self._config.max_turn
        return np.concatenate([straight_path(*leg, *limits) for leg in pairwise(corners)])


def _regrasps(demo: Demonstration, phases: np.ndarray) -> dict[int, np.ndarray]:
    """Return the steps at which what is held stands by itself, each with those of its grasp.

    It stands while the gripper keeps the height and the lean that it grasped with.
    """
    regrasps = {}
    for start, held in runs_of(phases == Phase.GRASP):
        manipulating = np.isin(phases[held:], (Phase.MANIPULATE_EARLY, Phase.MANIPULATE_LATE))
        poses = demo.poses[held:][np.logical_and.accumulate(manipulating)]
        # A pose's third row holds the heights of its axes and of its origin.
        changes = np.abs(poses[:, 2] - demo.poses[held - 1, 2])
        standing = (changes[:, :3].max(axis=1) < _STANDING_LEAN) & (changes[:, 3] < _STANDING_LIFT)
        for offset in np.flatnonzero(np.logical_and.accumulate(standing)):
            if start > 0 and separation(poses[offset], poses[-1])[0] > _UNFINISHED:
                regrasps[held + int(offset)] = np.arange(start, held)
    return regrasps


def _raised(pose: np.ndarray, height: float) -> list[np.ndarray]:
    """Return the pose lifted to `height`, or nothing if it is that high already."""
    lifted = pose.copy()
    lifted[2, 3] = height
    return [lifted] if pose[2, 3] < height else []


@njit(cache=True, nogil=True, inline="always")
def _local(pose: np.ndarray, point: np.ndarray, axis: int) -> float:
    """Return one coordinate of a base-frame point in the gripper's frame."""
    return (
        (point[0] - pose[0, 3]) * pose[0, axis]
        + (point[1] - pose[1, 3]) * pose[1, axis]
        + (point[2] - pose[2, 3]) * pose[2, axis]
    )


@njit(cache=True, nogil=True)
def touches(points: np.ndarray, poses: np.ndarray, boxes: np.ndarray, margin: float) -> bool:
    for pose in poses:
        for point in points:
            for box in range(len(boxes)):
                for axis in (2, 1, 0):
                    value = _local(pose, point, axis)
                    if not boxes[box, 0, axis] - margin <= value <= boxes[box, 1, axis] + margin:
                        break
                else:
                    return True
    return False


@njit(cache=True, nogil=True, error_model="numpy")
def shadowed(
    points: np.ndarray, eye: np.ndarray, pose: np.ndarray, boxes: np.ndarray
) -> np.ndarray:
    """Return whether the line from the camera to each point passes through a box."""
    hidden = np.zeros(len(points), np.bool_)
    for i in range(len(points)):
        for box in range(len(boxes)):
            enter, leave = 0.0, 1.0
            for axis in range(3):
                origin = _local(pose, eye, axis)
                direction = _local(pose, points[i], axis) - origin
                one = (boxes[box, 0, axis] - _MASK_GROWTH - origin) / direction
                other = (boxes[box, 1, axis] + _MASK_GROWTH - origin) / direction
                enter, leave = max(enter, min(one, other)), min(leave, max(one, other))
            hidden[i] |= enter <= leave
    return hidden
