"""The whole network. It sees one cloud, and no proprioception."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from ved_policy.network.actions import action_size
from ved_policy.network.anchors import AnchoredHead, Anchors
from ved_policy.network.config import NetworkConfig
from ved_policy.network.diffusion import DiffusionHead
from ved_policy.network.encoder import Encoding, SparseEncoder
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
        head, (horizon, size) = config.head, self.chunk_shape
        self.anchors: Anchors | None = None
        self.head: AnchoredHead | FlowHead | DiffusionHead
        if head.kind == "anchored":
            self.anchors = Anchors(head.anchors, config.encoder.stem, width, config.actions)
            self.head = AnchoredHead(head, width, config.actions, size)
        elif head.kind == "flow":
            self.head = FlowHead(head, width, horizon, size)
        else:
            self.head = DiffusionHead(head, width, size)
        # Another back end may take its place, and works on the same weights.
        self.encode: Callable[[SparseBatch], Encoding] = self.encoder.__call__

    def readout(self, clouds: SparseBatch) -> Tensor:
        """Return all that the head sees: the transformer's readout, then any anchors."""
        encoding = self.encode(clouds)
        readout = self.transformer(encoding.tokens, clouds.token_cells, clouds.token_counts)
        if self.anchors is None:
            return readout
        return torch.cat([readout, self.anchors(encoding, clouds)], dim=1)

    def forward(
        self, clouds: SparseBatch, actions: Tensor, noise: Tensor, levels: Tensor
    ) -> Tensor:
        """Return the training loss."""
        return self.head.loss(self.readout(clouds), actions, noise, levels)
