"""Which RealSense to open, and how."""

from pathlib import Path

from pydantic import Field

from ved_core.config import Config
from ved_core.frames import MAX_IMAGE_SIDE_PX


class RealSenseSettings(Config):
    """
    Attributes:
        serial: Needed where several cameras are plugged in.
        file: A recording of librealsense's own, which is played as it was recorded.
    """

    serial: str | None = None
    file: Path | None = None
    width: int = Field(640, gt=0, le=MAX_IMAGE_SIDE_PX)
    height: int = Field(480, gt=0, le=MAX_IMAGE_SIDE_PX)
    fps: int = Field(30, gt=0, le=300)
