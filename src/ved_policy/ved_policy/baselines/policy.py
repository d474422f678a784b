"""A trained image baseline, from a frame to a chunk."""

from pathlib import Path
from typing import Self

import numpy as np
import torch

from ved_core.chunks import STEP, ActionChunk
from ved_core.errors import DataError
from ved_core.frames import STAMP_TOLERANCE, Frame
from ved_core.model_file import ModelCard, read_card
from ved_core.seeds import Stream, frame_generator
from ved_policy.baselines.config import BaselineConfig
from ved_policy.baselines.images import shrink
from ved_policy.baselines.network import BaselineNetwork
from ved_policy.network.actions import decode_actions
from ved_policy.weights import load_weights, save_weights


class ImagePolicy:
    """It knows only the view of its training rig's camera."""

    def __init__(
        self, card: ModelCard, network: BaselineNetwork, *, seed: int = 0, fast: bool = False
    ) -> None:
        self.card, self.network, self.seed, self.fast = card, network.cpu().eval(), seed, fast
        self._remembered: list[tuple[float, np.ndarray]] = []

    @classmethod
    def load(cls, path: Path, *, seed: int = 0, fast: bool = False) -> Self:
        card = read_card(path)
        network = BaselineNetwork(BaselineConfig.parse(card.network, path))
        load_weights(network, path)
        return cls(card, network, seed=seed, fast=fast)

    def save(self, path: Path) -> None:
        save_weights(self.network, self.card, path)

    @torch.inference_mode()
    def act(self, frame: Frame) -> ActionChunk:
        """Return the base-frame chunk."""
        rng, config = frame_generator(Stream.SAMPLING, self.seed, frame.stamp), self.network.config
        noise = torch.from_numpy(rng.standard_normal(self.network.chunk_shape, np.float32))
        values = self.network.sample(self._history(frame), noise, fast=self.fast).numpy()
        if not np.isfinite(values).all():
            raise DataError("The model gave values that are not finite. Its weights are damaged.")
        symmetric = config.actions.rotation == "axes"
        poses, widths = decode_actions(values, config.actions)
        return ActionChunk.after(frame.stamp, poses, widths, symmetric=symmetric)

    def reset(self) -> None:
        self._remembered.clear()

    def _history(self, frame: Frame) -> np.ndarray:
        """Return earlier images at the trained spacing, then this one. A gap makes it forget."""
        length, spacing = self.network.config.history
        period, image = spacing * STEP, shrink(frame.color, self.network.config.image.size_px)
        if self._remembered and not 0 < frame.stamp - self._remembered[-1][0] < 2 * period:
            self.reset()
        due = frame.stamp - period + STAMP_TOLERANCE
        history = [*(seen for seen in self._remembered if seen[0] <= due), (frame.stamp, image)]
        # Frames between those at the spacing are answered, but not kept.
        if len(history) > len(self._remembered):
            self._remembered = history[-length:]
        return np.array([pixels for _, pixels in history[-length:]])
