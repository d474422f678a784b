"""Reads grasps from the gap between two fingertips, and gives a gripper's widths for them.

The hand is either open or closed on something, and moves evenly from one to the other. That leaves
a few levels and times to estimate from many frames, so nothing chatters.
"""

from itertools import pairwise

import numpy as np
from scipy.stats import trim_mean

from ved_core.phases import MIN_GRASP_TRAVEL
from ved_perception.hand.tracking import steady_apertures
from ved_robot.description import GRIPPER_OPENING, GRIPPER_SPEED

# Fingers have opened or closed once they have gone this far, this share of their range, and this
# many times what noise could explain.
LEAST_TRAVEL, _LEAST_SHARE, _DEVIATIONS = 0.008, 0.25, 3.5
# Fingers this near each other are shut even if they never move, as when they push.
SHUT = 0.025
# Fingers this much further apart than what they go on to hold do not touch it.
_HOVERING = 0.012
# A move is sought within this many seconds, and differs from a gripper's by about this many.
_SOUGHT_WITHIN, _DAWDLING = 1.0, 0.12
# Any wider, and the phases would not see a grasp.
_WIDEST_GRASP = GRIPPER_OPENING - MIN_GRASP_TRAVEL - 1e-6


def grip_widths(stamps: np.ndarray, gaps: np.ndarray, noise: float) -> np.ndarray:
    """Return (T,) widths for noisy gaps from skin to skin, which are NaN where unknown.

    An open hand is a fully open gripper, however wide it is.
    """
    steady = steady_apertures(stamps, gaps, noise)
    gaps = np.where(np.abs(gaps - steady) < 4 * noise, gaps, steady)
    bounds, levels = _runs(steady, gaps, noise)
    if len(levels) == 1:
        return np.full(len(stamps), max(levels[0], 0) if levels[0] < SHUT else GRIPPER_OPENING)

    bounds = _tightened(steady, bounds, levels[0] < levels[1])
    levels = _levels(gaps, bounds)
    middles, runs = bounds[1:-1], list(pairwise(bounds))
    centres = [0, *((start + end) // 2 for start, end in runs[1:-1]), len(stamps) - 1]
    ramps = [
        _ramp(stamps[start : end + 1], gaps[start : end + 1], middle - start, pair, noise)
        for (start, end), middle, pair in zip(
            pairwise(centres), middles, pairwise(levels), strict=True
        )
    ]
    knots = np.array([stamps[0], *np.ravel(ramps), stamps[-1]])
    widths = []
    for run, (start, end) in enumerate(knots.reshape(-1, 2)):
        is_open = (run % 2 == 0) == (levels[0] > levels[1])
        resting = gaps[(stamps >= start) & (stamps <= end)]
        level = max(0, resting.mean() if len(resting) else levels[run])
        # A demonstration starts empty-handed, so fingers that rest apart then hold nothing.
        is_open |= run == 0 and level >= SHUT
        widths.append(GRIPPER_OPENING if is_open else min(level, _WIDEST_GRASP))
    return np.asarray(np.interp(stamps, knots, np.repeat(widths, 2)))


def grip_commands(stamps: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Return the widths to ask for. Once the fingers stop, it goes on to zero, so that they grip.

    It moves at the gripper's speed, and is back at the object's width when the hand lets go.
    """
    opening = np.diff(widths, append=widths[-1]) > 1e-9
    closing = np.diff(widths, prepend=widths[0]) < -1e-9
    free = stamps[opening | closing | (widths >= GRIPPER_OPENING)]
    free = np.concatenate([[-np.inf], free, [np.inf]])
    after = np.searchsorted(free, stamps)
    held_for = np.minimum(free[after] - stamps, stamps - free[after - 1])
    return np.asarray(np.maximum(0, widths - GRIPPER_SPEED * held_for))


def _runs(steady: np.ndarray, gaps: np.ndarray, noise: float) -> tuple[list[int], np.ndarray]:
    """Return the bounds of the runs of frames that are wide and narrow in turn, and their gaps.

    Smoothing shrinks a short, small move. So it only proposes moves, and the raw gaps judge them.
    """
    reachable = steady.clip(0, GRIPPER_OPENING + LEAST_TRAVEL)
    travel = max(LEAST_TRAVEL, _LEAST_SHARE * np.ptp(reachable))
    extremes = _extremes(reachable, travel / 3)
    while True:
        bounds = [0, *(_middle(reachable, *pair) for pair in pairwise(extremes)), len(gaps)]
        levels = _levels(gaps, bounds)
        errors = noise / np.sqrt(np.diff(bounds))
        needed = np.maximum(travel, _DEVIATIONS * np.hypot(errors[:-1], errors[1:]))
        clarity = np.abs(np.diff(levels.clip(0, GRIPPER_OPENING + LEAST_TRAVEL / 2))) / needed
        if (clarity >= 1).all():
            return bounds, levels
        # A move in the middle takes both of its extremes with it, so that the rest alternate.
        weakest, last = int(np.argmin(clarity)), len(clarity) - 1
        del extremes[weakest + (0 < weakest == last) : weakest + 1 + (weakest > 0)]


def _levels(gaps: np.ndarray, bounds: list[int]) -> np.ndarray:
    return np.array([trim_mean(gaps[start:end], 0.2) for start, end in pairwise(bounds)])


def _tightened(steady: np.ndarray, bounds: list[int], starts_narrow: bool) -> list[int]:
    """Leave out of each narrow run the ends where the fingers only hover round the thing."""
    tight = np.array(bounds)
    for run in range(not starts_narrow, len(bounds) - 1, 2):
        gaps = steady[bounds[run] : bounds[run + 1]]
        touching = np.flatnonzero(gaps <= np.quantile(gaps, 0.25) + _HOVERING)
        tight[run : run + 2] = bounds[run] + touching[[0, -1]] + (0, 1)
    return [0, *tight[1:-1].tolist(), bounds[-1]]


def _extremes(gaps: np.ndarray, travel: float) -> list[int]:
    """Return the frames of the widest and narrowest gaps in turn, at least `travel` apart."""
    moved = np.maximum.accumulate(gaps) - np.minimum.accumulate(gaps) >= travel
    if not moved.any():
        return []
    first = int(np.argmax(moved))
    extremes = [int(np.argmax(np.abs(gaps[:first] - gaps[first]))), first]
    for frame in range(first + 1, len(gaps)):
        before, last = gaps[extremes[-2:]]
        onward = (gaps[frame] - last) * np.sign(last - before)
        if onward > 0:
            extremes[-1] = frame
        elif onward <= -travel:
            extremes.append(frame)
    return extremes


def _middle(gaps: np.ndarray, start: int, end: int) -> int:
    """Return the frame from which the gaps are more like those at `end` than at `start`."""
    done = (gaps[start:end] - gaps[start]) / (gaps[end] - gaps[start] or 1)
    return start + 1 + int(np.argmin(np.cumsum(done - 0.5)))


def _ramp(
    stamps: np.ndarray, gaps: np.ndarray, middle: int, levels: tuple[float, float], noise: float
) -> tuple[float, float]:
    """Return when the even move between two levels that best fits the gaps starts and ends."""
    near = np.abs(stamps - stamps[middle]) <= _SOUGHT_WITHIN
    near[max(0, middle - 1)] = True
    times = stamps[near]
    starts, ends = times[times < stamps[middle]], times[times >= stamps[middle]]
    if not len(starts):
        return stamps[0], stamps[0]
    done = ((times - starts[:, None, None]) / (ends[:, None] - starts[:, None, None])).clip(0, 1)
    misfit = ((levels[0] + done * (levels[1] - levels[0]) - gaps[near]) ** 2).sum(axis=2)
    # Where noise hides how long a small move took, it is taken to be as brisk as a gripper's.
    spare = ends - starts[:, None] - abs(levels[1] - levels[0]) / GRIPPER_SPEED
    misfit += (noise * spare / _DAWDLING) ** 2
    start, end = np.unravel_index(np.argmin(misfit), misfit.shape)
    return starts[start], ends[end]
