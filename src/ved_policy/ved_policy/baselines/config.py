"""An image baseline's architecture, as a model file stores it."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from ved_core.config import Config
from ved_core.errors import ConfigError
from ved_core.model_file import ModelCard
from ved_policy.network.config import ActionConfig, Channels, Count, DiffusionConfig


class ImageEncoderConfig(Config):
    """
    Attributes:
        size_px: The width and height to which a frame is shrunk.
        channels: At a quarter and at an eighth of that size.
    """

    size_px: tuple[Channels, Channels]
    channels: tuple[Channels, Channels]
    keypoints: Count
    readout: Channels


class RecurrentConfig(Config):
    """It remembers `history` frames, the newest included, which are `spacing` steps apart."""

    kind: Literal["recurrent"] = "recurrent"
    width: Channels
    modes: Count
    history: Count
    spacing: Count


class ChunkingConfig(Config):
    kind: Literal["chunking"] = "chunking"
    width: Channels
    heads: Count
    decoder_layers: Count
    latent: Count
    kl_weight: float = Field(ge=0)


class BaselineConfig(Config):
    actions: ActionConfig
    image: ImageEncoderConfig
    head: RecurrentConfig | DiffusionConfig | ChunkingConfig = Field(discriminator="kind")

    @property
    def history(self) -> tuple[int, int]:
        """How many frames the network sees, and how many steps apart."""
        return (self.head.history, self.head.spacing) if self.head.kind == "recurrent" else (1, 1)

    @property
    def is_large(self) -> bool:
        """Convolutions gain from more threads, and batches of small images need few workers."""
        return True


def sees_images(card: ModelCard) -> bool:
    return "image" in card.network


def refuse_images(card: ModelCard, path: Path) -> None:
    if sees_images(card):
        raise ConfigError(
            f"{path} is an image baseline, which only `ved eval` and `ved diagnose` can run."
        )
