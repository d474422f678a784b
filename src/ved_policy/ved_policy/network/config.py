"""A network's architecture, as a model file stores it."""

from typing import Annotated, Literal

from pydantic import Field

from ved_core.config import Box, Config

NOISE_LEVELS = 100

Channels = Annotated[int, Field(gt=0, le=4096, multiple_of=16)]
Count = Annotated[int, Field(gt=0, le=1000)]


class ActionConfig(Config):
    """How poses and widths become numbers in -1..1.

    Attributes:
        rotation: "rows" is the matrix's first two rows. "axes" is the z axis and the line of the
            x axis, so a pose and its half-turned twin, which look the same, are the same.
    """

    horizon: int = Field(20, gt=0, le=1000, multiple_of=2)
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


class AnchoredConfig(Config):
    kind: Literal["anchored"] = "anchored"
    anchors: Count
    width: Channels
    layers: Count


class DiffusionConfig(Config):
    """
    Attributes:
        channels: Of the U-Net's two levels.
        embedding: The width of the noise level's embedding.
        predicts: What the U-Net's output is: the noise, as in RISE, or the clean chunk.
    """

    kind: Literal["diffusion"] = "diffusion"
    channels: tuple[Channels, Channels]
    embedding: Channels
    steps: int = Field(gt=0, le=NOISE_LEVELS)
    predicts: Literal["noise", "clean"] = "noise"


class NetworkConfig(Config):
    actions: ActionConfig
    encoder: EncoderConfig
    transformer: TransformerConfig
    head: AnchoredConfig | FlowConfig | DiffusionConfig = Field(discriminator="kind")

    @property
    def is_large(self) -> bool:
        """Whether a GPU, or more threads, would be of use."""
        return self.transformer.width >= 256
