"""A small convolutional encoder that ends in a spatial softmax, as the image policies' do."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ved_policy.baselines.config import ImageEncoderConfig

_GROUPS = 8


class Features(NamedTuple):
    """(B, readout) for the whole image, and the (B, C, H / 8, W / 8) map that it comes from."""

    readout: Tensor
    grid: Tensor


class ImageEncoder(nn.Module):
    def __init__(self, config: ImageEncoderConfig) -> None:
        super().__init__()
        fine, coarse = config.channels
        self.stem = nn.Sequential(_unit(3, fine, 6, 4), _unit(fine, coarse, 4, 2))
        self.block = _unit(coarse, coarse, 3, 1)
        self.attention = nn.Conv2d(coarse, config.keypoints, 1)
        width, height = (torch.linspace(-1, 1, side // 8) for side in config.size_px)
        self.places: Tensor
        self.register_buffer("places", torch.cartesian_prod(height, width), persistent=False)
        self.out = nn.Sequential(
            nn.Linear(2 * config.keypoints + coarse, config.readout),
            nn.GELU(),
            nn.Linear(config.readout, config.readout),
        )

    def forward(self, images: Tensor) -> Features:
        """Encode (B, H, W, 3) bytes."""
        grid = self.stem((images.permute(0, 3, 1, 2).float() - 128) / 64)
        grid = grid + self.block(grid)
        keypoints = self.attention(grid).flatten(2).softmax(dim=2) @ self.places
        # Keypoints say where things are. The maxima say what is there, such as closed fingers.
        found = torch.cat([3 * keypoints.flatten(1), grid.amax(dim=(2, 3)) / 4], dim=1)
        return Features(self.out(found), grid)


def _unit(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.GroupNorm(_GROUPS, outputs), nn.ReLU())
