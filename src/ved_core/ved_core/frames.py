"""What the camera and the arm report. Stamps are seconds on the graph's clock."""

from dataclasses import dataclass

import numpy as np

from ved_core.errors import DataError
from ved_core.poses import is_rigid

MAX_IMAGE_SIDE_PX = 4096
# One for each pixel of the largest image.
MAX_POINTS = MAX_IMAGE_SIDE_PX**2
MAX_GRIPPER_WIDTH = 0.3
# Stamps that differ by less than this are one instant. Epoch seconds resolve 0.24 microseconds.
STAMP_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera, in pixels. Pixel centres lie on whole coordinates."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        if not (0 < self.width <= MAX_IMAGE_SIDE_PX and 0 < self.height <= MAX_IMAGE_SIDE_PX):
            raise DataError(
                f"Images may have 1 to {MAX_IMAGE_SIDE_PX} pixels a side; "
                f"the camera info says {self.width}x{self.height}."
            )
        if not (self.fx > 0 and self.fy > 0 and np.isfinite(self.pinhole).all()):
            raise DataError(f"The camera is not calibrated: fx, fy, cx, cy are {self.pinhole}.")

    def check_size(self, image: np.ndarray, name: object = "The image") -> None:
        if image.shape[:2] != (self.height, self.width):
            raise DataError(
                f"{name} is {size_of(image)} but the camera info is for {self.width}x{self.height}."
            )

    @property
    def pinhole(self) -> tuple[float, float, float, float]:
        return float(self.fx), float(self.fy), float(self.cx), float(self.cy)


@dataclass(frozen=True)
class Frame:
    """One RGB-D image.

    Attributes:
        color: (H, W, 3) RGB bytes.
        depth: (H, W) along the optical axis, aligned to colour: uint16 millimetres or float32
            metres (REP 118). Zero, NaN and infinity mean no reading.
    """

    stamp: float
    color: np.ndarray
    depth: np.ndarray
    intrinsics: Intrinsics

    def __post_init__(self) -> None:
        if self.color.dtype != np.uint8 or self.color.shape[2:] != (3,):
            raise DataError(
                f"Colour must be (H, W, 3) bytes; got {self.color.shape} {self.color.dtype}."
            )
        if self.depth.dtype not in (np.uint16, np.float32) or self.depth.ndim != 2:
            raise DataError(
                "Depth must be one channel of uint16 millimetres or float32 metres; "
                f"got {self.depth.shape} {self.depth.dtype}."
            )
        if self.depth.shape != self.color.shape[:2]:
            raise DataError(
                f"Depth is {size_of(self.depth)} but colour is {size_of(self.color)}. "
                "Use depth that is aligned to colour."
            )
        self.intrinsics.check_size(self.color)

    @property
    def depth_scale(self) -> float:
        """Metres per unit of `depth`."""
        return 0.001 if self.depth.dtype == np.uint16 else 1.0


@dataclass(frozen=True)
class GripperState:
    """The gripper's (4, 4) pose, and the gap between its fingers."""

    pose: np.ndarray
    width: float

    def __post_init__(self) -> None:
        if not is_rigid(self.pose):
            raise DataError("The gripper's pose is not finite, or not a rigid transform.")
        if not 0 <= self.width <= MAX_GRIPPER_WIDTH:
            raise DataError(
                f"The gripper's width is in metres, 0 to {MAX_GRIPPER_WIDTH}; got {self.width}."
            )


@dataclass(frozen=True)
class Observation:
    """A frame with the robot's state at the same instant, the gripper in the base frame."""

    frame: Frame
    gripper: GripperState | None
    joints: np.ndarray | None


@dataclass(frozen=True)
class ArmState:
    """What an arm's driver measures: six joints, the gap, and the size of the contact force."""

    stamp: float
    joints: np.ndarray
    width: float
    force: float


@dataclass(frozen=True)
class ArmCommand:
    """What an arm's driver should reach by the time of its next state."""

    joints: np.ndarray
    width: float


def size_of(image: np.ndarray) -> str:
    return f"{image.shape[1]}x{image.shape[0]}"
