"""Takes the one hand that demonstrates from all that were seen, or says why there is none."""

from dataclasses import dataclass

import numpy as np

from ved_core.errors import DataError
from ved_core.frames import Frame
from ved_core.poses import transform
from ved_core.rig import Rig
from ved_perception.hand.landmarks import COUNT
from ved_perception.labelling.tracking import Hand, Moment, hand_pixels

# The motion is not guessed across a longer time with no hand.
LONGEST_GAP = 1.0
# A hand, first or second, counts once it is in this many frames running.
_LEAST_FRAMES = 3


@dataclass(frozen=True)
class Selection:
    """The frames from the hand's coming to its going.

    Attributes:
        landmarks: (T, 21, 3) in the optical frame, NaN where the hand was lost.
        notes: What was left out or bridged.
    """

    stamps: np.ndarray
    landmarks: np.ndarray
    right: bool
    notes: list[str]

    @property
    def tracked(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.landmarks[:, 0, 0]))

    def bridged(self) -> np.ndarray:
        """Return the landmarks with a straight line across each gap."""
        known = self.landmarks[self.tracked].reshape(-1, 3 * COUNT)
        lines = [np.interp(self.stamps, self.stamps[self.tracked], axis) for axis in known.T]
        return np.transpose(lines).reshape(self.landmarks.shape)


def select_hand(moments: list[Moment], sample: Frame, rig: Rig) -> Selection:
    """`sample` is any frame of the recording."""
    stamps = np.array([moment.stamp for moment in moments])
    counts = np.array([len(moment.working) for moment in moments])
    if crowded := _runs(counts > 1, _LEAST_FRAMES):
        raise DataError(
            f"Two hands are in {_name(crowded, stamps)}. Keep the other away from the workspace."
        )
    if not (present := _runs(counts > 0, _LEAST_FRAMES)):
        raise DataError(_why_lost(moments, [(0, len(moments) - 1)], stamps))
    first, last = present[0][0], present[-1][1]

    hands: dict[int, Hand] = {}
    latest = moments[first].working[0]
    for index in first + np.flatnonzero(counts[first : last + 1]):
        apart = [
            np.abs(h.sighting.pixels - latest.sighting.pixels).sum() for h in moments[index].working
        ]
        latest = hands[index] = moments[index].working[np.argmin(apart)]

    gaps = _runs(np.array([index not in hands for index in range(len(moments))]))
    lost, bridged, away = [], [], []
    for start, end in gaps:
        long = (
            stamps[min(end + 1, len(stamps) - 1)] - stamps[max(start - 1, 0)] > LONGEST_GAP + 0.05
        )
        if first < start < last:
            (lost if long else bridged).append((start, end))
        else:
            edge = hands[first if end < first else last]
            (lost if long and not _at_the_edge(edge, sample, rig) else away).append((start, end))
    if lost:
        raise DataError(_why_lost(moments, lost, stamps))
    if len(stalls := np.flatnonzero(np.diff(stamps[first : last + 1]) > LONGEST_GAP)):
        stall = first + stalls[0]
        raise DataError(f"The camera gave nothing between {_name([(stall, stall + 1)], stamps)}.")

    landmarks = np.full((len(moments), COUNT, 3), np.nan)
    for index, hand in hands.items():
        landmarks[index] = hand.landmarks
    notes = [
        f"{what} {_name(runs, stamps)}."
        for what, runs in (("Left out, with no hand:", away), ("Bridged, with no hand:", bridged))
        if runs
    ]
    right = np.mean([hand.sighting.rightness for hand in hands.values()]) > 0.5
    return Selection(stamps[first : last + 1], landmarks[first : last + 1], bool(right), notes)


def _at_the_edge(hand: Hand, sample: Frame, rig: Rig) -> bool:
    """Return whether a hand may have just come, or be about to go, rather than be lost."""
    assert hand.landmarks is not None
    pixels, size = hand.sighting.pixels, np.array(sample.depth.shape[::-1])
    border = min(pixels.min(), (size - pixels).min())
    middle = transform(rig.camera.base_from_camera.matrix(), hand.landmarks).mean(axis=0)
    return bool(border < hand_pixels(sample, rig) / 3 or not rig.workspace.contains(middle))


def _why_lost(moments: list[Moment], runs: list[tuple[int, int]], stamps: np.ndarray) -> str:
    within = [moment for start, end in runs for moment in moments[start : end + 1]]
    placed = sum(bool(moment.placed) for moment in within)
    seen, frames = sum(bool(moment.hands) for moment in within), _name(runs, stamps)
    if 2 * placed > len(within):
        return f"The hand is outside the workspace in {frames}. Check the rig's calibration."
    if 2 * seen > len(within):
        return (
            f"Depth does not match the hand in {frames}. It may be nearer than the camera can "
            "measure, or depth may be in other units or not aligned to colour."
        )
    return f"No hand is found in {frames}. Keep the thumb and fingers in the camera's view."


def _runs(flags: np.ndarray, least: int = 1) -> list[tuple[int, int]]:
    """Return the first and last index of each run of at least `least` true flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return [(start, end - 1) for start, end in edges.tolist() if end - start >= least]


def _name(runs: list[tuple[int, int]], stamps: np.ndarray) -> str:
    seconds = stamps - stamps[0]
    parts = [
        f"{start}-{end} ({seconds[start]:.1f} to {seconds[end]:.1f} s)"
        if end > start
        else f"{start} ({seconds[start]:.1f} s)"
        for start, end in runs
    ]
    return f"frame{'s' * (runs[-1][1] > runs[0][0])} {', '.join(parts)}"
