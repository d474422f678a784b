"""What each cue in an observation asks for, and which of them a chunk follows.

A cue asks for a path, or any of a few. A chunk's progress toward a path is how much nearer to it
the chunk is than a gripper that stays where it is seen, in mean action distance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from ved_core.motion import straight_path
from ved_core.phases import Phase
from ved_policy.diagnostics.distance import pose_distance
from ved_policy.diagnostics.tracks import Track

HORIZON = 20
# A chunk that makes less progress than this is going nowhere.
MIN_PROGRESS = 0.005
# Cues conflict if a chunk that does just what one asks favours it by this much.
MIN_CONTRAST = 0.02
# The paper's recovery: metres and radians a step.
_RECOVERY_SPEEDS = 0.02, 0.15
# An arm's pose also implies what this many other demonstrations did from the most similar pose.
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
    """The visible gripper's pose, and each cue's (K, HORIZON, 4, 4) paths, likeliest first."""

    gripper: np.ndarray
    arm: np.ndarray
    scene: np.ndarray

    def progress(self, poses: np.ndarray, symmetric: bool = False) -> Progress:
        """Score a chunk's (N, 4, 4) poses. A short one stays at its last, as the arm would."""
        arm, scene = (
            float(_progress(self.gripper, _held(poses), paths, symmetric).max())
            for paths in (self.arm, self.scene)
        )
        return Progress(arm, scene)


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
    needed = np.array([_held(path) for path in _needed(track, scene, arm, pose, holding)])
    own = _held(track.repeated_from(arm, pose))
    if not _conflict(pose, own, needed):
        return None
    # A pose may not tell everything, such as which way the dish is to turn.
    alike = map(_held, _done_from(pose, Phase(track.phases[arm]), others))
    implied = [own, *(path for path in alike if _conflict(pose, path, needed))]
    return Cues(pose, np.array(implied), needed)


def _needed(
    track: Track, scene: int, arm: int, pose: np.ndarray, holding: bool
) -> list[np.ndarray]:
    """Return the ways to get on with the scene's task, for a gripper at `pose`."""
    # No recovery need go back to the middle of an approach, or to an object that is done with.
    rejoin = track.past(scene, Phase.APPROACH, Phase.RELEASE)
    way_back = straight_path(pose, track.poses[rejoin], *_RECOVERY_SPEEDS)
    paths = [np.concatenate([way_back, track.after(rejoin)]), track.after(scene)]
    if holding:
        # Finish the grasp right here, and give the object the motion that it still lacks.
        grasped = track.past(arm, Phase.PRE_GRASP, Phase.GRASP)
        closing = np.concatenate([pose[None], track.repeated_from(arm, pose)[: grasped - arm]])
        begun = track.past(scene, Phase.APPROACH, Phase.PRE_GRASP, Phase.GRASP)
        carrying = track.after(begun) @ np.linalg.inv(track.poses[begun]) @ closing[-1]
        paths.append(np.concatenate([closing[1:], carrying]))
    return paths


def _done_from(pose: np.ndarray, phase: Phase, tracks: Sequence[Track]) -> list[np.ndarray]:
    """Return the motions of the demonstrations that came nearest to a pose in a phase."""
    nearest = []
    for track in tracks:
        if len(steps := track.steps_of(phase)):
            distances = pose_distance(track.poses[steps], pose)
            nearest.append((distances.min(), track, steps[distances.argmin()]))
    nearest.sort(key=lambda found: found[0])
    return [track.repeated_from(step, pose) for _, track, step in nearest[:_NEIGHBOURS]]


def _conflict(pose: np.ndarray, implied: np.ndarray, needed: np.ndarray) -> bool:
    """Return whether a chunk along each of the paths would clearly count for its own cue."""
    paths = np.concatenate([implied[None], needed])
    progress = _progress(pose, paths[:, None], paths, False)
    for_arm = progress[:, 0] - np.maximum(progress[:, 1:].max(axis=1), 0)
    for_scene = progress[1:, 1:].max(axis=1) - progress[1:, 0]
    return bool(for_arm[0] >= MIN_CONTRAST and for_scene.min() >= MIN_CONTRAST)


def _progress(
    pose: np.ndarray, chunk: np.ndarray, paths: np.ndarray, symmetric: bool
) -> np.ndarray:
    staying = pose_distance(pose, paths, symmetric)
    return (staying - pose_distance(chunk, paths, symmetric)).mean(axis=-1)


def _held(poses: np.ndarray) -> np.ndarray:
    return poses[np.minimum(np.arange(HORIZON), len(poses) - 1)]
