"""Motions that several arms make in step, timed to stay within the rig's limits."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import make_interp_spline

from ved_core.chunks import STEP
from ved_core.rig import Limits
from ved_robot.kinematics import Kinematics
from ved_robot.pacing import least_seconds

# Under the limits by this factor, the guard has no reason to slow one arm and not the other.
_HEADROOM = 0.9
# Seconds to reach full speed, and to stop.
_RAMP = 0.3


@dataclass(frozen=True)
class Motion:
    """(N, 6) joints for each arm that takes part, STEP apart, and the grippers' width."""

    joints: dict[str, np.ndarray]
    width: float

    def then(self, other: "Motion") -> "Motion":
        joints = {
            side: np.vstack([own, other.joints[side][1:]]) for side, own in self.joints.items()
        }
        return Motion(joints, self.width)

    def at_end(self, width: float) -> "Motion":
        """Return the motion of the fingers alone, where this one ends."""
        return Motion({side: joints[-1:] for side, joints in self.joints.items()}, width)

    def __len__(self) -> int:
        return len(next(iter(self.joints.values())))


def timed(
    paths: Mapping[str, np.ndarray],
    kinematics: Mapping[str, Kinematics],
    limits: Limits,
    width: float,
) -> Motion:
    """Return the motion along (M, 6) paths, in which all arms pass each waypoint together."""
    seconds = np.max(
        [least_seconds(path, kinematics[side], limits) for side, path in paths.items()], 0
    )
    reached = np.append(0, np.cumsum(np.maximum(seconds / _HEADROOM, 1e-6)))
    ticks = np.arange(np.ceil((reached[-1] + _RAMP) / STEP))
    middles = STEP * (ticks + 0.5)
    speeds = np.minimum(np.minimum(middles, middles[::-1]) / _RAMP, 1)
    progress = np.append(0, np.cumsum(speeds)) * reached[-1] / speeds.sum()
    joints = {
        side: make_interp_spline(reached, path, k=1)(progress) for side, path in paths.items()
    }
    return Motion(joints, width)
