"""One view of the board for each pause in a recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ved_core.episodes import Episode
from ved_core.errors import DataError
from ved_core.frames import Frame
from ved_core.playback import Motion, read_frames, read_motions
from ved_core.rope_rig import AnyRig
from ved_core.series import runs_of
from ved_perception.calibration.board import find_corners

# An arm pauses while no joint turns further than this within half of PAUSE before and after.
# The camera's latency, which nobody knows, then makes no difference.
STILL, PAUSE = 0.002, 0.5
# Poses whose joints all differ by less than this are the same pose.
SAME_POSE = 0.02
# How many frames of a pause are tried for a sight of the board.
_TRIES = 3


@dataclass(frozen=True)
class View:
    """The board's (N, 3) `corners` are at (N, 2) `pixels` of `frame`, with the arm at `joints`."""

    frame: Frame
    joints: np.ndarray
    width: float
    corners: np.ndarray
    pixels: np.ndarray


def find_views(episodes: Sequence[Episode], rig: AnyRig) -> dict[str, list[View]]:
    """Return each arm's views. Of two arms, the one that is being moved holds the board."""
    views: dict[str, list[View]] = {side: [] for side in rig.arms}
    for episode in episodes:
        motions = read_motions(episode, list(rig.arms))
        pauses = _pauses(list(motions.values()))
        if not len(pauses):
            raise DataError(f"In {episode.path} the arm never pauses. Let it rest for a second.")
        holders, tries, found = _holders(motions, pauses), np.zeros(len(pauses)), False
        for frame in read_frames(episode, partial(_is_wanted, pauses, tries)):
            index = _open(pauses, tries, frame.stamp)
            assert index is not None
            tries[index] += 1
            if (sight := find_corners(frame.color)) is None:
                continue
            tries[index], found = _TRIES, True
            if (side := holders[index]) is not None:
                joints, width = motions[side].at(frame.stamp)
                # A repeated pose would vouch for itself in the held-out error.
                if not any(_is_same(joints, view.joints) for view in views[side]):
                    views[side].append(View(frame, joints, width, *sight))
        if not found:
            raise DataError(
                f"In {episode.path} the board is seen in none of {len(pauses)} pauses. Use the one "
                "from `ved calibrate --board`, facing the camera and at least 150 pixels wide."
            )
    return views


def _is_wanted(pauses: np.ndarray, tries: np.ndarray, stamp: float) -> bool:
    return _open(pauses, tries, stamp) is not None


def _open(pauses: np.ndarray, tries: np.ndarray, stamp: float) -> int | None:
    """Return the pause that has this stamp, if it still wants a frame."""
    wanting = (pauses[:, 0] <= stamp) & (stamp <= pauses[:, 1]) & (tries < _TRIES)
    return int(wanting.argmax()) if wanting.any() else None


def _pauses(motions: list[Motion]) -> np.ndarray:
    """Return the (P, 2) first and last times at which every arm is in the midst of a pause."""
    times = motions[0].stamps
    still = np.ones(len(times), bool)
    for motion in motions:
        after = np.searchsorted(motion.stamps, times).clip(max=len(motion.stamps) - 1)
        still &= np.abs(motion.stamps[after] - times) < PAUSE / 2
        for joint in motion.joints.T:
            near = [np.interp(times + PAUSE * k / 8, motion.stamps, joint) for k in range(-4, 5)]
            still &= np.ptp(near, axis=0) < STILL
    # Nothing is known of what the arm did during a gap in its states.
    still[1:] &= np.diff(times) < PAUSE / 2
    return times[runs_of(still) - (0, 1)]


def _holders(motions: dict[str, Motion], pauses: np.ndarray) -> list[str | None]:
    """Return, for each pause, the only arm that moved into it, or else out of it."""
    if len(motions) == 1:
        return [*motions] * len(pauses)
    poses = {side: [motion.at(t)[0] for t in pauses[:, 0]] for side, motion in motions.items()}
    movers: list[str | None] = [None]
    for index in range(1, len(pauses)):
        moved = [side for side, own in poses.items() if not _is_same(own[index - 1], own[index])]
        movers.append(moved[0] if len(moved) == 1 else None)
    return [into or out for into, out in zip(movers, [*movers[1:], None], strict=True)]


def _is_same(joints: np.ndarray, others: np.ndarray) -> bool:
    return bool(np.abs(joints - others).max() < SAME_POSE)
