"""Problems with the gripper's motion: what the robot could not repeat, or a policy not learn."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ved_core.errors import UnsafeMotion
from ved_core.motion import separation
from ved_core.poses import HALF_TURN
from ved_core.rig import Rig
from ved_perception.checking.problems import Problem, problem_at, stretches
from ved_perception.checking.signals import FARTHEST
from ved_perception.checking.timeline import Timeline
from ved_robot.description import GRIPPER_OPENING, lowest_point
from ved_robot.guard import Guard
from ved_robot.kinematics import Kinematics

# A step may be this many times the rig's limit, and this much more for a pose's stamp being off.
TOO_FAST, _SKEW = 1.5, 0.02
# A policy that has seen the gripper wait for most of a chunk may wait for ever.
IDLE_FOR = 1.5
_IDLE_DISTANCE, _IDLE_ANGLE, _IDLE_WIDTH = 0.008, np.radians(4), 0.004


def jumps(line: Timeline, rig: Rig) -> Iterator[Problem]:
    moves = np.array([(0, 0), *(separation(*pair) for pair in pairwise(_poses(line)))])
    seconds = np.abs(np.diff(line.stamps, prepend=line.stamps[0]))
    limits = rig.limits.speed, rig.limits.angular_speed

    def describe(at: slice) -> str:
        distance, angle = moves[at].max(axis=0)
        return (
            f"The gripper moves {distance:.3f} m and turns {np.degrees(angle):.0f} degrees in one "
            f"frame. The rig's limits are {limits[0]:g} m/s and {limits[1]:g} rad/s."
        )

    too_fast = (moves > np.outer(TOO_FAST * seconds + _SKEW, limits)).any(axis=1)
    return stretches(line.stamps, np.asarray(too_fast), "jump", describe)


def forbidden_poses(line: Timeline, rig: Rig) -> Iterator[Problem]:
    """Yield where the guard would refuse the pose, with one reason for each frame."""
    poses, widths = _poses(line), np.nan_to_num(line.widths).clip(0, GRIPPER_OPENING)
    positions, known = poses[:, :3, 3], np.isfinite(poses).all(axis=(1, 2))
    depths = rig.table_height - np.array([*map(lowest_point, poses, widths)])
    yield from stretches(
        line.stamps,
        depths > 0,
        "table",
        lambda at: f"The gripper is up to {1000 * depths[at].max():.0f} mm into the table.",
    )

    beyond = rig.workspace.distance(positions)
    yield from stretches(
        line.stamps,
        (beyond > 0) & ~(depths > 0),
        "outside",
        lambda at: (
            f"The gripper is up to {beyond[at].max():.3f} m outside the workspace and crop, "
            f"{rig.workspace}."
        ),
    )

    allowed = np.flatnonzero(known & (beyond == 0) & (depths <= 0))
    refusals = np.full(len(poses), "", object)
    refusals[allowed] = list(_refusals(poses[allowed], widths[allowed], rig))
    yield from stretches(line.stamps, refusals != "", "reach", lambda at: refusals[at][0])


def idling(line: Timeline) -> Iterator[Problem]:
    poses, stamps = _poses(line), line.stamps

    def rests(since: int, frame: int) -> bool:
        distance, angle = separation(poses[since], poses[frame])
        opened = abs(line.widths[frame] - line.widths[since])
        return bool(distance < _IDLE_DISTANCE and angle < _IDLE_ANGLE and opened < _IDLE_WIDTH)

    first = 0
    while first < len(stamps):
        last = first
        while last + 1 < len(stamps) and rests(first, last + 1):
            last += 1
        if (seconds := stamps[last] - stamps[first]) >= IDLE_FOR:
            text = f"The gripper rests for {seconds:.1f} s, which teaches a policy to wait."
            yield problem_at(stamps, first, last, "idle", text)
            first = last
        first += 1


def _poses(line: Timeline) -> np.ndarray:
    """Return the poses, with NaN for those whose units are wrong, which is reported once."""
    sound = np.linalg.norm(line.poses[:, :3, 3], axis=1) <= FARTHEST
    return np.where(sound[:, None, None], line.poses, np.nan)


def _refusals(poses: np.ndarray, widths: np.ndarray, rig: Rig) -> Iterator[str]:
    """Follow the poses from home, and yield why the arm cannot take each, or nothing."""
    kinematics, home = Kinematics(rig.arm), np.array(rig.arm.home)
    guard, joints = Guard(rig, kinematics), home
    for pose, width in zip(poses, widths, strict=True):
        refusal = f"The {rig.arm.model} cannot reach the pose at {pose[:3, 3].round(3)} m."
        for target, near in ((pose, joints), (pose @ HALF_TURN, joints), (pose, home)):
            if (solution := kinematics.solve(target, near)) is None:
                continue
            try:
                guard.check_joints(solution, width)
            except UnsafeMotion as error:
                refusal = str(error)
            else:
                joints, refusal = solution, ""
                break
        yield refusal
