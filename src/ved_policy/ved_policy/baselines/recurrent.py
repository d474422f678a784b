"""BC-RNN's head: an LSTM over the last few frames, and a mixture over actions."""

import torch
from torch import Tensor, nn

from ved_policy.baselines.config import RecurrentConfig
from ved_policy.network.actions import action_loss

# The modes are Laplace distributions of one fixed scale, in units of the mean weighted error.
_SCALE = 0.01


class RecurrentHead(nn.Module):
    def __init__(self, config: RecurrentConfig, condition: int, horizon: int, size: int) -> None:
        super().__init__()
        width, self._shape = config.width, (config.modes, horizon, size)
        self.lstm = nn.LSTM(condition, width, batch_first=True)
        self.trunk = nn.Sequential(
            nn.Linear(condition + width, 2 * width),
            nn.GELU(),
            nn.Linear(2 * width, width),
            nn.GELU(),
        )
        # Modes are offsets from one shared chunk, so every sample teaches all of them.
        self.shared = nn.Linear(width, horizon * size)
        self.offsets = nn.Linear(width, config.modes * horizon * size)
        self.logits = nn.Linear(width, config.modes)

    def forward(self, readouts: Tensor) -> tuple[Tensor, Tensor]:
        """Return (B, L, modes, horizon, size) chunks and their logits, from (B, L, C) readouts."""
        x = self.trunk(torch.cat([readouts, self.lstm(readouts)[0]], dim=2))
        shared = self.shared(x).unflatten(2, (1, *self._shape[1:]))
        return shared + 0.1 * self.offsets(x).unflatten(2, self._shape), self.logits(x)

    def loss(self, readouts: Tensor, actions: Tensor) -> Tensor:
        """Return the scaled negative log-likelihood of the chunk after each frame."""
        chunks, logits = self(readouts)
        pairs = (
            x.flatten(0, 2) for x in torch.broadcast_tensors(chunks.float(), actions[:, :, None])
        )
        errors = torch.vmap(action_loss)(*pairs).view_as(logits)
        return -_SCALE * (logits.float().log_softmax(2) - errors / _SCALE).logsumexp(2).mean()

    def likeliest(self, readouts: Tensor) -> Tensor:
        """Return the (horizon, size) chunk after the last of (L, C) readouts."""
        chunks, logits = self(readouts[None])
        return chunks[0, -1, logits[0, -1].argmax()]
