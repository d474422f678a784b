"""A demonstration's gripper over time, and what that says about its scene."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ved_core.phases import Phase, find_phases
from ved_policy.diagnostics.distance import pose_distance

MANIPULATING = (Phase.MANIPULATE_EARLY, Phase.MANIPULATE_LATE)


@dataclass(frozen=True)
class Track:
    """(T, 4, 4) base-frame poses and (T,) measured widths, at 10 Hz."""

    name: str
    poses: np.ndarray
    widths: np.ndarray

    @cached_property
    def phases(self) -> np.ndarray:
        return find_phases(self.poses[:, :3, 3], self.widths)

    @cached_property
    def work(self) -> np.ndarray:
        """(T,) how far the gripper has moved while manipulating, and so changed the scene."""
        moves = np.append(0, pose_distance(self.poses[1:], self.poses[:-1]))
        return np.cumsum(moves * np.isin(self.phases, MANIPULATING))

    def steps_of(self, phase: Phase) -> np.ndarray:
        return np.flatnonzero(self.phases == phase)

    def past(self, step: int, *phases: Phase) -> int:
        """Return the first step from `step` on that is in none of `phases`, or else the last."""
        later = np.flatnonzero(~np.isin(self.phases[step:], phases))
        return step + int(later[0]) if len(later) else len(self.poses) - 1

    def after(self, step: int) -> np.ndarray:
        """Return the poses that follow a step. The last step is followed by itself."""
        return self.poses[min(step + 1, len(self.poses) - 1) :]

    def repeated_from(self, step: int, pose: np.ndarray) -> np.ndarray:
        """Return the motion after a step, made by a gripper that starts at `pose` instead."""
        return pose @ np.linalg.inv(self.poses[step]) @ self.after(step)


def phase_name(phase: int) -> str:
    return Phase(phase).name.lower().replace("pre_", "pre-").replace("_", " ")
