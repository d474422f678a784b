"""The phases of a demonstration, read from the gripper alone so that any recording has them."""

from enum import IntEnum

import numpy as np

from ved_core.series import runs_of

# A gripper whose width varies by less than this never grasps.
MIN_GRASP_TRAVEL = 0.015
# A width that changes by less than this in a step is at rest.
RESTING_WIDTH_STEP = 0.002
PRE_GRASP_DISTANCE = 0.05
PUSHING_HEIGHT = 0.015


class Phase(IntEnum):
    APPROACH = 0
    PRE_GRASP = 1
    GRASP = 2
    MANIPULATE_EARLY = 3
    MANIPULATE_LATE = 4
    RELEASE = 5
    RETREAT = 6


FREE_PHASES = (Phase.APPROACH, Phase.PRE_GRASP, Phase.RETREAT)


def find_phases(positions: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Return the phase of each step, from (T, 3) base-frame positions and (T,) measured widths.

    A gripper manipulates while it is closed. One that never closes pushes, and manipulates
    while it is near its lowest point.
    """
    if np.ptp(widths) >= MIN_GRASP_TRAVEL:
        engaged = widths < (widths.min() + widths.max()) / 2
    else:
        engaged = positions[:, 2] < positions[:, 2].min() + PUSHING_HEIGHT
    change = np.diff(widths, prepend=widths[0])
    closing, opening = change < -RESTING_WIDTH_STEP, change > RESTING_WIDTH_STEP

    phases = np.full(len(widths), Phase.APPROACH)
    free_from = 0
    for start, end in runs_of(engaged):
        grasp, held = _run_around(closing, start)
        release, released = _run_around(opening, end)
        near = np.linalg.norm(positions - positions[grasp], axis=1) < PRE_GRASP_DISTANCE
        phases[max(free_from, _run_around(near, grasp)[0]) : grasp] = Phase.PRE_GRASP
        phases[grasp:held] = Phase.GRASP
        phases[held:release] = Phase.MANIPULATE_EARLY
        phases[(held + release) // 2 : release] = Phase.MANIPULATE_LATE
        phases[release:released] = Phase.RELEASE
        free_from = released
    phases[free_from:] = Phase.RETREAT
    return phases


def _run_around(flags: np.ndarray, index: int) -> tuple[int, int]:
    """Return the bounds of the run of true flags that touches `index`, which may be empty."""
    start = end = index
    while start > 0 and flags[start - 1]:
        start -= 1
    while end < len(flags) and flags[end]:
        end += 1
    return start, end
