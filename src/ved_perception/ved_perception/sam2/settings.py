"""What to ask of SAM2. This loads no model, so a launch can check it at once."""

from typing import Self

from pydantic import Field, model_validator

from ved_core.config import Config

MODEL = "facebook/sam2.1-hiera-tiny"

Pixel = tuple[float, float]


class Prompt(Config):
    """Marks one object, in pixels: left, top, right and bottom; points on it; points beside it."""

    box: tuple[float, float, float, float] | None = None
    points: tuple[Pixel, ...] = ()
    negatives: tuple[Pixel, ...] = ()

    @model_validator(mode="after")
    def _marks_something(self) -> Self:
        if self.box is None and not self.points:
            raise ValueError("a prompt needs a box or a point")
        if self.box and not (self.box[0] < self.box[2] and self.box[1] < self.box[3]):
            raise ValueError(f"a box is left, top, right, bottom; got {self.box}")
        return self


class Sam2Settings(Config):
    """
    Attributes:
        model: A name on the Hugging Face hub, or a folder.
        size: The side of the square that the model sees. By default 1024 on a GPU, else 640.
    """

    model: str = MODEL
    size: int | None = Field(None, ge=128, le=1024, multiple_of=32)
