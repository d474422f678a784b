"""A flow-matching head: a residual MLP that predicts the clean chunk from a noisy one."""

import torch
from torch import Tensor, nn

from ved_policy.network.actions import action_loss
from ved_policy.network.config import FlowConfig
from ved_policy.network.layers import ResidualMlp


class FlowHead(nn.Module):
    def __init__(self, config: FlowConfig, condition: int, horizon: int, size: int) -> None:
        super().__init__()
        width, self.steps = config.width, config.steps
        self.inputs = nn.Linear(condition + horizon * size + 1, width)
        self.blocks = ResidualMlp(width, config.layers)
        self.out = nn.Linear(width, horizon * size)

    def forward(self, readout: Tensor, noisy: Tensor, time: Tensor) -> Tensor:
        """Return the clean (B, horizon, size) chunk. `time` is 0 for noise and 1 for clean."""
        # Scaling by time removes the input where it is all noise, and says nothing.
        x = self.inputs(torch.cat([readout, noisy.flatten(1) * time[:, None], time[:, None]], 1))
        return self.out(self.blocks(x)).view_as(noisy)

    def loss(self, readout: Tensor, actions: Tensor, noise: Tensor, levels: Tensor) -> Tensor:
        """Return the loss at (B,) noise `levels` that are uniform in 0..1."""
        # Mostly near pure noise, where the cloud alone must give the answer.
        time = levels**3
        clean = self(readout, torch.lerp(noise, actions, time[:, None, None]), time)
        return action_loss(clean.float(), actions)

    def sample(self, readout: Tensor, noise: Tensor, *, fast: bool = False) -> Tensor:
        x, steps = noise, 1 if fast else self.steps
        for step in range(steps):
            time = noise.new_full((len(x),), step / steps)
            x = torch.lerp(x, self(readout, x, time), 1 / (steps - step))
        return x
