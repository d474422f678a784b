"""A network's architecture, as a model file stores it."""

from typing import Annotated, Literal

from pydantic import Field

from ved_core.config import Box, Config

Channels = Annotated[int, Field(gt=0, le=4096, multiple_of=16)]
Count = Annotated[int, Field(gt=0, le=1000)]


class ActionConfig(Config):
    """How poses and widths become numbers in -1..1.

    Attributes:
        rotation: "rows" is the matrix's first two rows. "axes" is the z axis and the line of the
            x axis, so a pose and its half-turned twin, which look the same, are the same.
    """

    horizon: Count = 20
    box: Box
    max_width: float = Field(gt=0, le=0.3)
    rotation: Literal["rows", "axes"]


class EncoderConfig(Config):
    stem: Channels
    blocks: tuple[Channels, ...] = Field(min_length=1, max_length=7)


class TransformerConfig(Config):
    width: Channels
    heads: Count
    layers: Count
    feedforward: Channels
    dropout: float = Field(ge=0, lt=1)


class FlowConfig(Config):
    kind: Literal["flow"] = "flow"
    width: Channels
    layers: Count
    steps: Count


class NetworkConfig(Config):
    actions: ActionConfig
    encoder: EncoderConfig
    transformer: TransformerConfig
    head: FlowConfig
