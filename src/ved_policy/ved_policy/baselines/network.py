"""An image encoder with one of the three heads."""

import numpy as np
import torch
from torch import Tensor, nn

from ved_policy.baselines.chunking import ChunkingHead
from ved_policy.baselines.config import BaselineConfig
from ved_policy.baselines.encoder import Features, ImageEncoder
from ved_policy.baselines.recurrent import RecurrentHead
from ved_policy.network.actions import action_size
from ved_policy.network.diffusion import DiffusionHead


class BaselineNetwork(nn.Module):
    def __init__(self, config: BaselineConfig) -> None:
        super().__init__()
        self.config, head, width = config, config.head, config.image.readout
        self.chunk_shape = config.actions.horizon, action_size(config.actions)
        self.encoder = ImageEncoder(config.image)
        self.head: RecurrentHead | DiffusionHead | ChunkingHead
        if head.kind == "recurrent":
            self.head = RecurrentHead(head, width, *self.chunk_shape)
        elif head.kind == "diffusion":
            self.head = DiffusionHead(head, width, self.chunk_shape[1])
        else:
            self.head = ChunkingHead(head, config.image, *self.chunk_shape)

    def forward(self, images: np.ndarray, actions: Tensor, noise: Tensor, levels: Tensor) -> Tensor:
        """Return the loss for (B, L, H, W, 3) images and the chunk after each of them."""
        features = self._encode(images.reshape(-1, *images.shape[2:]))
        if isinstance(self.head, RecurrentHead):
            return self.head.loss(features.readout.unflatten(0, images.shape[:2]), actions)
        if isinstance(self.head, DiffusionHead):
            return self.head.loss(features.readout, actions[:, 0], noise, levels)
        return self.head.loss(features, actions[:, 0], noise)

    def sample(self, images: np.ndarray, noise: Tensor, *, fast: bool = False) -> Tensor:
        """Return the (horizon, size) chunk that follows the last of (L, H, W, 3) images."""
        features = self._encode(images)
        if isinstance(self.head, RecurrentHead):
            return self.head.likeliest(features.readout)
        if isinstance(self.head, DiffusionHead):
            return self.head.sample(features.readout, noise[None], fast=fast)[0]
        return self.head(features)[0]

    def _encode(self, images: np.ndarray) -> Features:
        return self.encoder(torch.from_numpy(images).to(self.encoder.places.device))
