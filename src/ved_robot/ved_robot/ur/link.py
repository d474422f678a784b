"""What the driver and its servo process tell each other."""

from dataclasses import dataclass

import numpy as np

from ved_core.rig import Rig

# A link that is silent for this long has failed. The controller's watchdog gets the same time.
DEADLINE = 0.1
# Peers that are not on the servo's link, such as the gripper and the arm's node, get this long.
PATIENCE = 0.5


@dataclass(frozen=True)
class Settings:
    """
    Attributes:
        period: Seconds of the controller's time between the readings that get an order.
        zero_force: Whether to take the present force as zero.
    """

    rig: Rig
    address: str
    period: float
    deadline: float = DEADLINE
    zero_force: bool = True

    @property
    def patience(self) -> float:
        return max(PATIENCE, self.deadline)


@dataclass(frozen=True)
class Order:
    """Reach `joints` in one period; or with none, stop; or with `free`, let a person lead."""

    joints: np.ndarray | None = None
    free: bool = False


@dataclass(frozen=True)
class Reading:
    """Sent at each report of the controller.

    Attributes:
        timestamp: The controller's time.
        seen: This machine's `time.monotonic` when the report came.
        due: Whether it starts a period, and so wants an order.
        gaps: The seconds between the servo commands since the last reading.
    """

    timestamp: float
    seen: float
    joints: np.ndarray
    force: float
    due: bool = False
    gaps: tuple[float, ...] = ()
