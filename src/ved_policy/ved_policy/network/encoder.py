"""The sparse ResNet, from voxels to one token for each coarse cell."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ved_policy.network.config import EncoderConfig
from ved_policy.network.layers import Linear, NormedConv
from ved_policy.sparse.maps import BlockMaps, SparseBatch

FEATURES = 6


class Encoding(NamedTuple):
    """A row for each of a batch's input voxels, and one for each of its `token_cells`."""

    voxels: Tensor
    tokens: Tensor


class ResidualBlock(nn.Module):
    """Halves the resolution."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = NormedConv(inputs, outputs), NormedConv(outputs, outputs)
        self.skip = NormedConv(inputs, outputs, offsets=1)

    def forward(self, features: Tensor, maps: BlockMaps) -> Tensor:
        hidden = self.second(self.first(features, maps.strided).relu_(), maps.inner)
        return torch.relu_(hidden + self.skip(features, maps.shortcut))


class SparseEncoder(nn.Module):
    def __init__(self, config: EncoderConfig, width: int) -> None:
        super().__init__()
        self.stem = NormedConv(FEATURES, config.stem, momentum=0.02)
        channels = pairwise((config.stem, *config.blocks))
        self.blocks = nn.ModuleList(ResidualBlock(*pair) for pair in channels)
        self.final = Linear(config.blocks[-1], width)

    def forward(self, batch: SparseBatch) -> Encoding:
        device = self.stem.kernel.device
        maps = batch.maps(device)
        voxels = self.stem(torch.from_numpy(batch.features).to(device), maps.stem).relu_()
        pooled = voxels.new_zeros(len(batch.levels[0]), voxels.shape[1])
        features = pooled.index_add_(0, torch.from_numpy(batch.pool).to(device), voxels)
        for block, tables in zip(self.blocks, maps.blocks, strict=True):
            features = block(features, tables)
        return Encoding(voxels, self.final(features))
