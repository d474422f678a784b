"""What each cue in an observation asks for, and which of them a chunk follows.

A cue asks for a path, or any of a few. A chunk's progress toward a path is how much nearer to it
the chunk is than a gripper that stays where it is seen, in mean action distance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from ved_core.chunks import STEP
from ved_core.motion import straight_path
from ved_core.phases import Phase
from ved_policy.diagnostics.distance import pose_distance
from ved_policy.diagnostics.tracks import Track
from ved_robot.description import GRIPPER_SPEED

HORIZON = 20
# A chunk that makes less progress than this is going nowhere.
MIN_PROGRESS = 0.005
# Cues conflict if a chunk that does just what one asks favours it by this much.
MIN_CONTRAST = 0.02
# A path may be taken at these shares of the demonstrated speed, so that pace decides nothing.
_PACES = np.array([1, 2 / 3, 3 / 2])
_PACED_STEPS = np.rint(np.outer(_PACES, np.arange(1, HORIZON + 1))).astype(int) - 1
# The paper's recovery: metres and radians a step.
_RECOVERY_SPEEDS = 0.02, 0.15
# An arm's pose also implies what this many other demonstrations did from a similar one.
_NEIGHBOURS = 5


class Followed(StrEnum):
    ARM = "arm"
    SCENE = "scene"
    NEITHER = "neither"


@dataclass(frozen=True)
class Progress:
    """Metres toward what the arm's pose implies, and toward what the scene needs."""

    arm: float
    scene: float

    @property
    def followed(self) -> Followed:
        if max(self.arm, self.scene) < MIN_PROGRESS:
            return Followed.NEITHER
        return Followed.ARM if self.arm > self.scene else Followed.SCENE


@dataclass(frozen=True)
class Cues:
    """Paths are (K, paces, HORIZON, 4, 4). A shorter chunk stays at its last pose, as arms do.

    Attributes:
        gripper: The visible pose.
        arm, scene: The paths from there that each cue asks for.
        demonstrated: The scene's own chunk, which starts where its gripper really was.
    """

    gripper: np.ndarray
    arm: np.ndarray
    scene: np.ndarray
    demonstrated: np.ndarray

    def progress(self, poses: np.ndarray, symmetric: bool = False) -> Progress:
        arm, scene = (float(p.max()) for _, p in self._scored(_held(poses), symmetric))
        return Progress(arm, scene)

    def nearest(self, poses: np.ndarray, symmetric: bool = False) -> list[np.ndarray]:
        """Return the arm's path and the scene's toward which a chunk makes most progress."""
        return [paths[p.argmax()] for paths, p in self._scored(_held(poses), symmetric)]

    def conflict(self) -> bool:
        """Return whether a chunk along any of the paths would clearly count for its own cue."""
        needed = np.concatenate([self.scene, self.demonstrated])
        for_arm = (p.arm - max(p.scene, 0) for p in map(self.progress, self.arm[:, 0]))
        for_scene = (p.scene - p.arm for p in map(self.progress, needed[:, 0]))
        return min(for_arm) >= MIN_CONTRAST and min(for_scene) >= MIN_CONTRAST

    def _scored(self, chunk: np.ndarray, symmetric: bool) -> list[tuple[np.ndarray, np.ndarray]]:
        starts = np.array([self.gripper, self.demonstrated[0, 0, 0]])
        # A policy that pays the gripper no heed answers as if it were in its usual place.
        jumps = pose_distance(chunk[0], starts, symmetric).argmin() == 1
        scene = np.concatenate([self.scene, self.demonstrated]) if jumps else self.scene
        scored = []
        for paths in (cue.reshape(-1, HORIZON, 4, 4) for cue in (self.arm, scene)):
            staying, going = (pose_distance(p, paths, symmetric) for p in (self.gripper, chunk))
            scored.append((paths, (staying - going).mean(axis=1)))
        return scored


def find_cues(
    track: Track,
    scene: int,
    arm: int,
    others: Sequence[Track],
    *,
    holding: bool,
    gripper: np.ndarray | None = None,
) -> Cues | None:
    """Return the cues for the scene of one step with the arm of another, or None if they agree.

    Args:
        holding: Whether closing the gripper would take hold of something in that scene.
        gripper: The visible pose, if it is only near that of step `arm`.
    """
    pose = track.poses[arm] if gripper is None else gripper
    needed = [_recovery(track, scene, arm, pose, holding)]
    if holding:
        needed.append(_carrying_on(track, scene, arm, pose))
    own = track.repeated_from(arm, pose)
    cues = Cues(pose, _paced(own), _paced(*needed), _paced(track.after(scene)))
    if not cues.conflict():
        return None
    # A pose may not tell everything, such as which way the dish is to turn.
    alike = _done_by(others, track, arm, pose)
    implied = [path for path in alike if replace(cues, arm=_paced(path)).conflict()]
    return replace(cues, arm=_paced(own, *implied))


def _recovery(track: Track, scene: int, arm: int, pose: np.ndarray, holding: bool) -> np.ndarray:
    """Let go, head back to where the scene needs the gripper, and go on from there."""
    # No recovery need return to the middle of an approach, or to an object that is done with.
    rejoin = track.past(scene, Phase.APPROACH, Phase.RELEASE)
    way_back = straight_path(pose, track.poses[rejoin], *_RECOVERY_SPEEDS)
    opening = _opening(track, arm, pose) if holding else way_back[:0]
    return np.concatenate([opening, way_back, track.after(rejoin)])


def _carrying_on(track: Track, scene: int, arm: int, pose: np.ndarray) -> np.ndarray:
    """Take hold right here, and give the object the motion that it still lacks, if any."""
    if track.phases[scene] in (Phase.RELEASE, Phase.RETREAT):
        # The retreat starts with the step that follows.
        before, begun = _opening(track, arm, pose), track.past(scene, Phase.RELEASE) - 1
    else:
        grasping = track.past(arm, Phase.PRE_GRASP, Phase.GRASP) - arm
        before = track.repeated_from(arm, pose)[:grasping]
        begun = track.past(scene, Phase.APPROACH, Phase.PRE_GRASP, Phase.GRASP)
    held = before[-1] if len(before) else pose
    return np.concatenate([before, track.after(begun) @ np.linalg.inv(track.poses[begun]) @ held])


def _opening(track: Track, arm: int, pose: np.ndarray) -> np.ndarray:
    """Return the steps for which the gripper stays at `pose` while its fingers open."""
    steps = round((track.widths.max() - track.widths[arm]) / (GRIPPER_SPEED * STEP))
    return np.tile(pose, (steps, 1, 1))


def _done_by(others: Sequence[Track], track: Track, arm: int, pose: np.ndarray) -> list[np.ndarray]:
    """Return the motions of those demonstrations that were nearest to `pose` at the same stage."""
    phase = Phase(track.phases[arm])
    own = track.steps_of(phase)
    done = (np.searchsorted(own, arm) + 0.5) / len(own)
    stages = [
        (other, steps[int(done * len(steps))])
        for other in others
        if len(steps := other.steps_of(phase))
    ]
    poses = np.reshape([other.poses[step] for other, step in stages], (-1, 4, 4))
    nearest = (stages[index] for index in np.argsort(pose_distance(poses, pose))[:_NEIGHBOURS])
    return [other.repeated_from(step, pose) for other, step in nearest]


def _paced(*paths: np.ndarray) -> np.ndarray:
    return np.array([path[np.minimum(_PACED_STEPS, len(path) - 1)] for path in paths])


def _held(poses: np.ndarray) -> np.ndarray:
    return poses[np.minimum(np.arange(HORIZON), len(poses) - 1)]
