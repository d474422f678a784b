"""What the simulator and a stand-in's process tell each other."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np


class Fault(StrEnum):
    """What can be made to go wrong. Each lasts until `CLEAR`, but for the last four."""

    CLEAR = "clear"
    PROTECTIVE_STOP = "protective_stop"
    SAFEGUARD_STOP = "safeguard_stop"
    EMERGENCY_STOP = "emergency_stop"
    LOCAL_MODE = "local_mode"
    LINK_SILENT = "link_silent"
    LINK_DROP = "link_drop"
    # Only the connection that carries commands.
    CONTROL_DROP = "control_drop"
    GRIPPER_FAULT = "gripper_fault"
    GRIPPER_OFF = "gripper_off"


@dataclass(frozen=True)
class Status:
    """
    Attributes:
        target: The joints being servoed to, if any.
        width: What the gripper was last asked for.
        tool: The tool's offset, as a position and a rotation vector.
        controlled: Whether a client owns the input registers.
        uploads: How many scripts have been started.
    """

    target: np.ndarray | None
    lookahead: float
    width: float
    playing: bool
    freedrive: bool
    tool: tuple[float, ...]
    payload: float
    controlled: bool
    uploads: int
