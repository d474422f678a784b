"""Where the chunks sent an arm, against where it went."""

import numpy as np

from ved_core.chunks import STEP
from ved_experiments.bag_diagnosis.log import XYZ, ArmLog
from ved_experiments.bag_diagnosis.tracks import Span, spans_of, within

# An arm is stuck if it stays this far from its targets for this long, while it hardly moves.
_STUCK_DISTANCE, _STUCK_SECONDS, _STUCK_SPEED = 0.03, 1.5, 0.01
# Fingers that are nearer to each other than this hold nothing.
_EMPTY_WIDTH = 0.001


def misses(arm: ArmLog) -> np.ndarray:
    """Return the metres from each target to the gripper at its time, or NaN outside an episode."""
    times = arm.targets.stamps
    distances = np.linalg.norm(arm.path.at(times, *XYZ) - arm.targets.columns(*XYZ), axis=1)
    return np.where(within(times, arm.running), distances, np.nan)


def stuck_spans(arm: ArmLog) -> list[Span]:
    times = arm.targets.stamps
    moved = np.linalg.norm(arm.path.at(times, *XYZ) - arm.path.at(times - STEP, *XYZ), axis=1)
    is_stuck = (misses(arm) > _STUCK_DISTANCE) & (moved < _STUCK_SPEED * STEP)
    return spans_of(times, is_stuck, _STUCK_SECONDS)


def empty_grasps(arm: ArmLog) -> list[Span]:
    """Return when the fingers met, after having been apart."""
    stamps = arm.widths.stamps
    closed = spans_of(stamps, arm.widths["width"] < _EMPTY_WIDTH)
    return [span for span in closed if span[0] > stamps[0]]
