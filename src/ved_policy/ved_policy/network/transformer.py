"""A DETR-style transformer that reads a cloud's tokens out as one vector."""

import numpy as np
import torch
from torch import Tensor, nn

from ved_policy.network.config import TransformerConfig
from ved_policy.network.layers import Linear

# Coordinates, in input voxels, are coded from -400 to 399.
_CODE_RANGE = 400


def position_code(cells: np.ndarray, width: int) -> np.ndarray:
    """Return (T, width) sinusoids of (T, 3) cells: x, then y, then z, which takes the remainder."""
    share = width // 6 * 2
    positions = np.clip(cells + _CODE_RANGE, 0, 2 * _CODE_RANGE - 1)
    angles = np.hstack(
        [
            positions[:, [axis]] / 10000 ** (np.arange(0, size, 2) / size)
            for axis, size in enumerate((share, share, width - 2 * share))
        ]
    ).astype(np.float32)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(len(cells), width)


class Attention(nn.Module):
    """Attention, added to its input and normalised."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (
            Linear(config.width, config.width) for _ in range(4)
        )
        self.norm, self.dropout = nn.LayerNorm(config.width), nn.Dropout(config.dropout)
        self._heads = config.heads

    def forward(
        self, x: Tensor, query: Tensor, key: Tensor, value: Tensor, present: Tensor | None
    ) -> Tensor:
        heads = (
            projected.unflatten(-1, (self._heads, -1)).transpose(1, 2)
            for projected in (self.query(query), self.key(key), self.value(value))
        )
        dropout = self.dropout.p if self.training else 0.0
        query, key, value = heads
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, present, dropout)
        return self.norm(x + self.dropout(self.out(mixed.transpose(1, 2).flatten(2))))


class FeedForward(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.expand = Linear(config.width, config.feedforward)
        self.contract = Linear(config.feedforward, config.width)
        self.norm, self.dropout = nn.LayerNorm(config.width), nn.Dropout(config.dropout)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.dropout(self.expand(x).relu())
        return self.norm(x + self.dropout(self.contract(hidden)))


class Transformer(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.attentions = nn.ModuleList(Attention(config) for _ in range(config.layers))
        self.feedforwards = nn.ModuleList(FeedForward(config) for _ in range(config.layers))
        self.self_attention, self.cross_attention = Attention(config), Attention(config)
        self.feedforward, self.norm = FeedForward(config), nn.LayerNorm(config.width)
        for parameter in self.parameters():
            if parameter.ndim > 1:
                nn.init.xavier_uniform_(parameter[0])
        self.query = nn.Parameter(torch.randn(1, config.width))

    def forward(self, tokens: Tensor, cells: np.ndarray, counts: np.ndarray) -> Tensor:
        """Return (B, width) from all clouds' (T, width) tokens. None is ever left out."""
        code = torch.from_numpy(position_code(cells, tokens.shape[1])).to(tokens.device)
        filled = np.arange(counts.max()) < counts[:, None]
        rows = torch.from_numpy(filled.cumsum().reshape(filled.shape) - 1).to(tokens.device)
        x, code = nn.functional.embedding(rows, tokens), code[rows]
        present = None if filled.all() else torch.from_numpy(filled[:, None, None]).to(x.device)
        for attention, feedforward in zip(self.attentions, self.feedforwards, strict=True):
            placed = x + code
            x = feedforward(attention(x, placed, placed, x, present))

        query = self.query[None]
        start = torch.zeros_like(query)
        readout = self.self_attention(start, query, query, start, None).expand(len(x), 1, -1)
        readout = self.cross_attention(readout, readout + query, x + code, x, present)
        return self.norm(self.feedforward(readout))[:, 0]
