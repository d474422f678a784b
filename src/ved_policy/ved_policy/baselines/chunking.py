"""ACT's head: a transformer that decodes a whole chunk, trained as a conditional VAE."""

from typing import Any

import torch
from torch import Tensor, nn

from ved_policy.baselines.config import ChunkingConfig, ImageEncoderConfig
from ved_policy.baselines.encoder import Features
from ved_policy.network.actions import action_loss


class ChunkingHead(nn.Module):
    def __init__(
        self, config: ChunkingConfig, image: ImageEncoderConfig, horizon: int, size: int
    ) -> None:
        super().__init__()
        width, self._config = config.width, config
        shape = width, config.heads, 2 * width
        options: dict[str, Any] = {"dropout": 0.0, "batch_first": True, "norm_first": True}
        self.style = nn.Sequential(
            nn.Flatten(),
            nn.Linear(horizon * size, width),
            nn.GELU(),
            nn.Linear(width, 2 * config.latent),
        )
        # The image's readout takes the place of ACT's token for the joints.
        self.summary = nn.Linear(image.readout + config.latent, width)
        self.patches = nn.Conv2d(image.channels[1], width, 2, 2)
        tokens = (image.size_px[0] // 16) * (image.size_px[1] // 16)
        self.places = nn.Parameter(0.3 * torch.randn(tokens, width))
        self.queries = nn.Parameter(0.3 * torch.randn(horizon, width))
        self.encoder = nn.TransformerEncoderLayer(*shape, **options)
        self.decoder = nn.ModuleList(
            nn.TransformerDecoderLayer(*shape, **options) for _ in range(config.decoder_layers)
        )
        self.out = nn.Linear(width, size)

    def forward(self, features: Features, latent: Tensor | None = None) -> Tensor:
        """Return (B, horizon, size) chunks. At run time the latent is its prior's mean."""
        if latent is None:
            latent = features.readout.new_zeros(len(features.readout), self._config.latent)
        summary = self.summary(torch.cat([features.readout, latent], dim=1))[:, None]
        patches = self.patches(features.grid).flatten(2).transpose(1, 2) + self.places
        memory, x = self.encoder(torch.cat([summary, patches], dim=1)), self.queries + summary
        for layer in self.decoder:
            x = layer(x, memory)
        return self.out(x)

    def loss(self, features: Features, actions: Tensor, noise: Tensor) -> Tensor:
        mean, log_variance = self.style(actions).float().chunk(2, dim=1)
        latent = mean + (log_variance / 2).exp() * noise.flatten(1)[:, : self._config.latent]
        divergence = (mean**2 + log_variance.exp() - log_variance - 1).sum(dim=1).mean() / 2
        error = action_loss(self(features, latent).float(), actions)
        return error + self._config.kl_weight * divergence
