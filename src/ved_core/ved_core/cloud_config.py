"""How a frame becomes a policy's input. A model stores the settings that it was trained with."""

from enum import StrEnum
from typing import Literal, Self

from pydantic import Field, model_validator

from ved_core.config import Box, Config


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

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.table_margin is not None and self.frame != "base":
            raise ValueError("the table can be dropped only from a crop in the base frame")
        if self.grid == "rise" and (self.frame, self.embodiment) != ("camera", Embodiment.RAW):
            raise ValueError("RISE's grid is for raw clouds in the camera's frame")
        return self
