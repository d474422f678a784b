"""What a policy must offer to be diagnosed, and what it is shown."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ved_core.chunks import ActionChunk
from ved_core.cloud_config import CloudConfig
from ved_core.frames import Frame


@dataclass(frozen=True)
class View:
    """One observation, with no proprioception. It has a frame or a cloud, as the policy `sees`.

    Attributes:
        base_from_camera: (4, 4), the rig's calibration.
        cloud: (N, 6) metres, then colour in 0..1. It is in the base frame, unless the policy's
            own CloudConfig says otherwise.
    """

    stamp: float
    base_from_camera: np.ndarray
    frame: Frame | None = None
    cloud: np.ndarray | None = None


class Diagnosable(Protocol):
    """A policy with a memory also has `reset()`. `diagnose sensitivity` needs `readout(view)`."""

    @property
    def sees(self) -> str | CloudConfig:
        """One of "image", "raw", "mask", "cer" and "mask+cer", or a cloud's full settings."""

    def act(self, view: View) -> np.ndarray | ActionChunk:
        """Return (N, 4, 4) absolute gripper poses in the base frame, a tenth of a second apart."""
