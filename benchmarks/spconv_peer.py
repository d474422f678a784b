"""The encoder's layers on spconv, for timing only.

Its strided convolutions grow the set of voxels, where MinkowskiEngine's do not. So that it does no
more work than the others, each 3x3x3 stride-2 layer is given a 2x2x2 kernel, which keeps exactly
their voxels and multiplies fewer pairs. The shortcuts and the pool's sum are likewise left out or
replaced by something cheaper. Its results are therefore not RISE's, and its time is a lower bound.
"""

from itertools import pairwise

from spconv import pytorch as spconv
from torch import Tensor, nn

from benchmarks.reference import CHANNELS, WIDTH


class SpconvEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers = [spconv.SubMConv3d(6, 64, 3, bias=False), nn.BatchNorm1d(64), nn.ReLU(True)]
        layers.append(spconv.SparseMaxPool3d(2, 2))
        for inputs, outputs in pairwise(CHANNELS):
            for conv in (
                spconv.SparseConv3d(inputs, outputs, 2, 2, bias=False),
                spconv.SubMConv3d(outputs, outputs, 3, bias=False),
            ):
                layers += [conv, nn.BatchNorm1d(outputs), nn.ReLU(True)]
        self.layers, self.final = spconv.SparseSequential(*layers), nn.Linear(WIDTH, WIDTH)

    def forward(self, coordinates: Tensor, features: Tensor) -> Tensor:
        """Take distinct coordinates within 256 voxels of the origin."""
        shifted = coordinates + coordinates.new_tensor([0, 256, 256, 256])
        x = spconv.SparseConvTensor(features, shifted, [512, 512, 512], 1)
        return self.final(self.layers(x).features)
