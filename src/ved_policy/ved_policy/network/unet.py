"""A 1-D U-Net over a chunk's steps, conditioned through FiLM, as in Diffusion Policy.

Activations are (batch, steps, channels), so each convolution is a table of neighbouring steps.
"""

from functools import cache
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ved_policy.network.layers import Conv, Linear
from ved_policy.sparse.maps import Table

_GROUPS = 8


class StepConv(Conv):
    """Torch's Conv1d, or ConvTranspose1d, padded to keep, halve or double the length."""

    def __init__(
        self, inputs: int, outputs: int, width: int, stride: int = 1, *, transposed: bool = False
    ) -> None:
        super().__init__(inputs, outputs, width)
        self._shape = width, stride, transposed

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        batch, steps, channels = x.shape
        table = _step_table(x.device, batch, steps, *self._shape)
        result = super().forward(x.reshape(-1, channels), table)
        return result.view(batch, -1, result.shape[1])


class Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv, self.norm = StepConv(inputs, outputs, 5), nn.GroupNorm(_GROUPS, outputs)

    def forward(self, x: Tensor) -> Tensor:
        # Seen as a channels-last image, the activations are normalised with no copy.
        image = self.conv(x)[:, None].permute(0, 3, 1, 2)
        return nn.functional.mish(self.norm(image).permute(0, 2, 3, 1)[:, 0])


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, condition: int) -> None:
        super().__init__()
        self.first, self.second = Unit(inputs, outputs), Unit(outputs, outputs)
        self.film = Linear(condition, 2 * outputs)
        self.skip = Linear(inputs, outputs) if inputs != outputs else nn.Identity()

    def forward(self, x: Tensor, film: Tensor) -> Tensor:
        scale, shift = film[:, None].chunk(2, dim=2)
        return self.second(torch.addcmul(shift, self.first(x), scale)) + self.skip(x)


class UNet(nn.Module):
    """Two levels, of `fine` and `coarse` channels. Only the coarse one has a skip connection."""

    def __init__(self, size: int, fine: int, coarse: int, condition: int) -> None:
        super().__init__()
        down = pairwise((size, fine, fine, coarse, coarse, coarse, coarse))
        up = pairwise((2 * coarse, fine, fine))
        self.blocks = nn.ModuleList(Block(*pair, condition) for pair in (*down, *up))
        self.halve = StepConv(fine, fine, 3, stride=2)
        self.double_up = StepConv(fine, fine, 4, stride=2, transposed=True)
        self.final, self.out = Unit(fine, fine), nn.Linear(fine, size)

    def films(self, condition: Tensor) -> list[Tensor]:
        """Return each block's (B, 2 x channels) scales and shifts, which do not depend on x."""
        activated = nn.functional.mish(condition)
        return [block.get_submodule("film")(activated) for block in self.blocks]

    def forward(self, x: Tensor, films: list[Tensor]) -> Tensor:
        remaining = zip(self.blocks, films, strict=True)

        def two_blocks(x: Tensor) -> Tensor:
            for block, film in (next(remaining), next(remaining)):
                x = block(x, film)
            return x

        skip = two_blocks(self.halve(two_blocks(x)))
        joined = torch.cat([two_blocks(skip), skip], dim=2)
        return self.out(self.final(self.double_up(two_blocks(joined))))


# None is ever dropped, since a recorded CUDA graph goes on reading it.
@cache
def _step_table(
    device: torch.device, batch: int, steps: int, width: int, stride: int, transposed: bool
) -> Table:
    offsets = np.arange(width)[:, None] - (width - 1) // 2
    if transposed:
        sources, between = np.divmod(np.arange(steps * stride) - offsets, stride)
        sources[between > 0] = -1
    else:
        sources = np.arange(0, steps, stride) + offsets
    rows = sources[:, None] + steps * np.arange(batch)[:, None]
    present = (sources[:, None] >= 0) & (sources[:, None] < steps)
    table = np.where(present, rows, -1).reshape(width, -1).astype(np.int32)
    return table if device.type == "cpu" else torch.from_numpy(table).to(device)
