"""The whole network. It sees one cloud, and no proprioception."""

from collections.abc import Callable

from torch import Tensor, nn

from ved_policy.network.actions import action_size
from ved_policy.network.config import NetworkConfig
from ved_policy.network.diffusion import DiffusionHead
from ved_policy.network.encoder import SparseEncoder
from ved_policy.network.flow import FlowHead
from ved_policy.network.transformer import Transformer
from ved_policy.sparse.maps import SparseBatch


class Network(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config, width = config, config.transformer.width
        self.chunk_shape = config.actions.horizon, action_size(config.actions)
        self.encoder = SparseEncoder(config.encoder, width)
        self.transformer = Transformer(config.transformer)
        self.head = (
            FlowHead(config.head, width, *self.chunk_shape)
            if config.head.kind == "flow"
            else DiffusionHead(config.head, width, self.chunk_shape[1])
        )
        # Another back end may take its place, and works on the same weights.
        self.encode: Callable[[SparseBatch], Tensor] = self.encoder.__call__

    def readout(self, clouds: SparseBatch) -> Tensor:
        tokens = self.encode(clouds)
        return self.transformer(tokens, clouds.token_cells, clouds.token_counts)

    def forward(
        self, clouds: SparseBatch, actions: Tensor, noise: Tensor, levels: Tensor
    ) -> Tensor:
        """Return the training loss."""
        return self.head.loss(self.readout(clouds), actions, noise, levels)
