"""A diffusion head: the U-Net, a squared-cosine schedule, and deterministic DDIM sampling."""

import math
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ved_policy.network.actions import action_loss
from ved_policy.network.config import NOISE_LEVELS, DiffusionConfig
from ved_policy.network.layers import Linear
from ved_policy.network.unet import UNet

# The fast mode takes every fifth of the exact mode's steps.
FAST_STRIDE = 5


def signal_shares() -> np.ndarray:
    """Return the share of a sample's variance that is signal, at each level of noise."""
    curve = np.cos((np.linspace(0, 1, NOISE_LEVELS + 1) + 0.008) / 1.008 * np.pi / 2) ** 2
    return np.cumprod(np.maximum(curve[1:] / curve[:-1], 0.001))


class DiffusionHead(nn.Module):
    def __init__(self, config: DiffusionConfig, condition: int, size: int) -> None:
        super().__init__()
        self._config, width = config, config.embedding
        self.expand, self.contract = Linear(width, 4 * width), Linear(4 * width, width)
        self.unet = UNet(size, *config.channels, width + condition)
        self._shares = signal_shares()

    def loss(self, readout: Tensor, actions: Tensor, noise: Tensor, levels: Tensor) -> Tensor:
        """Return the loss at (B,) noise `levels` that are uniform in 0..1."""
        steps = (levels * NOISE_LEVELS).long()
        share = torch.from_numpy(self._shares).to(actions)[steps, None, None]
        noisy = share.sqrt() * actions + (1 - share).sqrt() * noise
        predicted = self.unet(noisy, self._films(readout, steps)).float()
        if self._config.predicts == "clean":
            return action_loss(predicted, actions)
        return nn.functional.mse_loss(predicted, noise)

    def sample(self, readout: Tensor, noise: Tensor, *, fast: bool = False) -> Tensor:
        """Return the (1, horizon, size) chunk for one readout."""
        spacing = NOISE_LEVELS // self._config.steps
        span = spacing * (self._config.steps - 1), -1, -spacing * (FAST_STRIDE if fast else 1)
        steps = list(range(*span))
        # Every step's conditioning at once, so that those weights are read once and not each step.
        films = self._films(
            readout.expand(len(steps), -1), torch.arange(*span, device=noise.device)
        )
        shares, x = [*self._shares[steps].tolist(), 1.0], noise
        for index, (share, following) in enumerate(pairwise(shares)):
            signal, spread = math.sqrt(share), math.sqrt(1 - share)
            predicted = self.unet(x, [film[index : index + 1] for film in films])
            if self._config.predicts == "clean":
                clean, noise = predicted, (x - signal * predicted) / spread
            else:
                clean, noise = (x - spread * predicted) / signal, predicted
            # As in RISE, the noise is not estimated again after clipping.
            x = math.sqrt(following) * clean.clamp(-1, 1) + math.sqrt(1 - following) * noise
        return x

    def _films(self, readout: Tensor, steps: Tensor) -> list[Tensor]:
        half = self._config.embedding // 2
        rates = torch.exp(torch.arange(half, device=steps.device) * (-math.log(10000) / (half - 1)))
        angles = steps[:, None] * rates
        code = torch.cat([angles.sin(), angles.cos()], dim=1)
        embedding = self.contract(nn.functional.mish(self.expand(code)))
        return self.unet.films(torch.cat([embedding, readout], dim=1))
