"""How a frame becomes a policy's input. A model stores the settings that it was trained with."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ved_core.config import Box, Config
from ved_core.rig import Rig

# A template stays this near to the gripper's origin, on each axis.
TEMPLATE_REACH = 0.5
MAX_TEMPLATE_POINTS = 20_000

_Offset = Annotated[float, Field(ge=-TEMPLATE_REACH, le=TEMPLATE_REACH)]
Points = Annotated[
    tuple[tuple[_Offset, _Offset, _Offset], ...], Field(max_length=MAX_TEMPLATE_POINTS)
]
CerShape = Literal["gripper", "point", "axes", "robot", "template"]


class Embodiment(StrEnum):
    """What a cloud shows of the robot: the four variants of the VED paper."""

    RAW = "raw"
    MASK = "mask"
    CER = "cer"
    MASK_AND_CER = "mask+cer"

    @property
    def masked(self) -> bool:
        return self in (Embodiment.MASK, Embodiment.MASK_AND_CER)

    @property
    def has_cer(self) -> bool:
        return self in (Embodiment.CER, Embodiment.MASK_AND_CER)


class Cer(Config):
    """What is drawn at the gripper's pose.

    Attributes:
        body, finger: A template's points, in the gripper's frame. `finger` is the one at +x when
            closed. It moves with the width, and so does its mirror image.
        rig: The arm and the camera of the shape "robot".
    """

    shape: CerShape = "gripper"
    body: Points = ()
    finger: Points = ()
    rig: Rig | None = None

    @classmethod
    def named(cls, shape: CerShape, rig: Rig) -> Self:
        """Return a built-in shape, for demonstrations on `rig`."""
        return cls(shape=shape, rig=rig if shape == "robot" else None)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.shape == "template") != bool(self.body or self.finger):
            raise ValueError("a template, and no other shape, has points")
        if (self.shape == "robot") != (self.rig is not None):
            raise ValueError("the robot, and no other shape, has a rig")
        return self


class CloudConfig(Config):
    """
    Attributes:
        frame: The frame of the crop, the cloud and the policy's poses.
        grid: "fixed" averages the points in each cell of one grid. "rise" has RISE's two grids:
            it averages on one that starts at the frame's least corner, then truncates the means
            toward zero onto another, and keeps the first in each cell.
        table_margin: Points less than this above the table are dropped, and the table's plane
            corrects the camera's height and tilt. None keeps the table.
        dilation: The mask grows by a disc of radius `dilation_px`, or by a square of that side.
    """

    frame: Literal["base", "camera"]
    crop: Box
    voxel_size: float = Field(ge=0.001, le=0.1)
    grid: Literal["fixed", "rise"] = "fixed"
    embodiment: Embodiment = Embodiment.MASK_AND_CER
    table_margin: float | None = Field(None, ge=0, le=0.1)
    dilation: Literal["disc", "square"] = "disc"
    dilation_px: int = Field(10, ge=1, le=100)
    cer: Cer = Cer()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.table_margin is not None and self.frame != "base":
            raise ValueError("the table can be dropped only from a crop in the base frame")
        if self.grid == "rise" and (self.frame, self.embodiment) != ("camera", Embodiment.RAW):
            raise ValueError("RISE's grid is for raw clouds in the camera's frame")
        if self.cer != Cer() and not self.embodiment.has_cer:
            raise ValueError(f"'{self.embodiment}' clouds have no CER, so they take no other shape")
        if self.cer.shape == "robot" and self.frame != "base":
            raise ValueError("the whole robot can be drawn only in the base frame")
        return self

    def without_cer(self) -> Self:
        """Return the settings that decide the scene, which variants can share."""
        embodiment = Embodiment.MASK if self.embodiment.masked else Embodiment.RAW
        return self.replace(embodiment=embodiment, cer=Cer())
