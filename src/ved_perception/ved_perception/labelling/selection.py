"""Takes the one hand that demonstrates from all that were seen, or says why there is none."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from ved_core.assembly import MAX_IMAGE_SKEW, MAX_STATE_GAP
from ved_core.errors import DataError
from ved_core.frames import Frame
from ved_core.poses import transform
from ved_core.rig import Rig
from ved_core.series import runs_of
from ved_perception.hand.landmarks import COUNT, FINGERS, WRIST
from ved_perception.labelling.tracking import Hand, Moment, hand_pixels

# The motion is not guessed across a longer time with no hand.
LONGEST_GAP = 1.0
# Nor is more than this cut from either end, unless the hand may have been out of view.
LONGEST_CUT = 2.0
# A hand, first or second, counts once it is in this many frames running.
_LEAST_FRAMES = 3
# A thumb or index whose length is off by this share has been misread.
_MISREAD = 0.3


@dataclass(frozen=True)
class Selection:
    """The frames from the hand's coming to its going.

    Attributes:
        landmarks: (T, 21, 3) in the optical frame, NaN where the hand was lost.
        notes: What was left out, bridged or guessed.
    """

    stamps: np.ndarray
    landmarks: np.ndarray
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
    hands = _one_hand(moments)
    landmarks = np.full((len(moments), COUNT, 3), np.nan)
    seen = np.zeros(len(moments), bool)
    for index, hand in hands.items():
        landmarks[index], seen[index] = hand.landmarks, hand.pinch_seen
    # A hidden finger is only a guess, which must not decide how the demonstration starts or ends.
    if not (clear := _runs(seen, _LEAST_FRAMES)):
        raise DataError(_why_lost(moments, [(0, len(moments) - 1)], stamps))
    first, last, end = clear[0][0], clear[-1][1], len(moments) - 1
    within = (np.arange(len(moments)) >= first) & (np.arange(len(moments)) <= last)
    tracked = np.isfinite(landmarks[:, 0, 0])

    gaps = _runs(within & ~tracked)
    lost = [(a, b) for a, b in gaps if stamps[b + 1] - stamps[a - 1] > LONGEST_GAP + MAX_IMAGE_SKEW]
    # A hand that is first or last seen in the middle of the scene was there all along.
    came = min(hands) if _at_the_edge(hands[min(hands)], sample, rig) else 0
    went = max(hands) if _at_the_edge(hands[max(hands)], sample, rig) else end
    if stamps[first] - stamps[came] > LONGEST_CUT:
        lost.insert(0, (came, first - 1))
    if stamps[went] - stamps[last] > LONGEST_CUT:
        lost.append((last + 1, went))
    if lost:
        raise DataError(_why_lost(moments, lost, stamps))
    if stalls := _runs((np.diff(stamps) > MAX_STATE_GAP) & within[1:] & within[:-1]):
        between = [(a, b + 1) for a, b in stalls]
        raise DataError(f"The camera gave nothing between {_name(between, stamps)}.")

    remarks = {
        "Left out, with no clear hand:": _runs(~within),
        "Bridged, with no hand:": gaps,
        "The thumb or index is hidden:": _runs(within & tracked & ~seen, _LEAST_FRAMES),
    }
    notes = [f"{what} {_name(runs, stamps)}." for what, runs in remarks.items() if runs]
    return Selection(stamps[within], landmarks[within], notes)


def _one_hand(moments: list[Moment]) -> dict[int, Hand]:
    """Return the hand by frame, where it has its usual size."""
    hands = {index: moment.working[0] for index, moment in enumerate(moments) if moment.working}
    if not hands:
        return {}
    chains = np.array([(WRIST, *finger) for finger in FINGERS[:2]])
    joints = np.array([hand.landmarks for hand in hands.values()])[:, chains]
    lengths = np.linalg.norm(np.diff(joints, axis=2), axis=3).sum(axis=2)
    usual = (np.abs(lengths / np.median(lengths, axis=0) - 1) < _MISREAD).all(axis=1)
    return dict(compress(hands.items(), usual))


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
    if 2 * sum(bool(moment.working) for moment in within) > len(within):
        return f"The thumb or index is hidden or misread in {frames}. Turn them toward the camera."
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
    return [(start, end - 1) for start, end in runs_of(flags).tolist() if end - start >= least]


def _name(runs: list[tuple[int, int]], stamps: np.ndarray) -> str:
    seconds = stamps - stamps[0]
    parts = [
        f"{start}-{end} ({seconds[start]:.1f} to {seconds[end]:.1f} s)"
        if end > start
        else f"{start} ({seconds[start]:.1f} s)"
        for start, end in runs
    ]
    return f"frame{'s' * (runs[-1][1] > runs[0][0])} {', '.join(parts)}"
