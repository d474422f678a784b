"""Layers that multiply by a kernel. For inference on a CPU, each packs its weights once."""

from functools import lru_cache
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, distributed, nn

from ved_policy.sparse.convolution import PackedKernel, convolve
from ved_policy.sparse.maps import Table


class Conv(nn.Module):
    """A convolution whose kernel is (offsets, in, out), as in MinkowskiEngine."""

    def __init__(self, inputs: int, outputs: int, offsets: int, *, bias: bool = True) -> None:
        super().__init__()
        bound = (inputs * offsets) ** -0.5
        self.kernel = nn.Parameter(torch.empty(offsets, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound)) if bias else None
        self._packed: PackedKernel | None = None

    def forward(self, features: Tensor, table: Table) -> Tensor:
        """Return (M, out) from (N, in) features and an (offsets, M) table of neighbours."""
        if self.training or torch.is_grad_enabled() or not features.is_cpu:
            return self._differentiable(features, table)
        if self._packed is None:
            self._packed = self._pack()
        return self._packed(features, table)

    def train(self, mode: bool = True) -> Self:
        self._packed = None
        return super().train(mode)

    def _differentiable(self, features: Tensor, table: Table) -> Tensor:
        result = convolve(features, self.kernel, table)
        return result if self.bias is None else result + self.bias

    def _pack(self) -> PackedKernel:
        return PackedKernel.of(self.kernel, self.bias)


class Linear(Conv):
    """A map of the last axis."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 1)

    def forward(self, features: Tensor) -> Tensor:  # type: ignore[override]
        rows = features.reshape(-1, features.shape[-1])
        return super().forward(rows, _identity(len(rows))).view(*features.shape[:-1], -1)

    def _differentiable(self, features: Tensor, table: Table) -> Tensor:
        return nn.functional.linear(features, self.kernel[0].T, self.bias)


class NormedConv(Conv):
    """A convolution followed by batch normalisation, which inference folds into the kernel."""

    def __init__(self, inputs: int, outputs: int, offsets: int = 27, momentum: float = 0.1) -> None:
        super().__init__(inputs, outputs, offsets, bias=False)
        self.norm = SharedBatchNorm(outputs, momentum=momentum)

    def _differentiable(self, features: Tensor, table: Table) -> Tensor:
        return self.norm(convolve(features, self.kernel, table))

    def _pack(self) -> PackedKernel:
        scale, shift = self.norm.affine_map(self.norm.running_mean, self.norm.running_var)
        return PackedKernel.of(self.kernel * scale, shift)


class ResidualMlp(nn.ModuleList):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__(
            nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width)
            )
            for _ in range(layers)
        )

    def forward(self, x: Tensor) -> Tensor:
        for block in self:
            x = x + block(x)
        return x


class SharedBatchNorm(nn.BatchNorm1d):
    """Normalises over the voxels of every rank. Torch's SyncBatchNorm does so only on GPUs."""

    running_mean: Tensor
    running_var: Tensor
    num_batches_tracked: Tensor
    momentum: float

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and distributed.is_initialized()):
            return super().forward(input)
        variance, mean = (
            value.double() for value in torch.var_mean(input.float(), 0, correction=0)
        )
        moments = len(input) * torch.stack([torch.ones_like(mean), mean, variance + mean**2])
        count, first, second = _SumOverRanks.apply(moments)
        mean, variance = first / count, second / count - (first / count) ** 2
        with torch.no_grad():
            self.num_batches_tracked += 1
            self.running_mean.lerp_(mean.float(), self.momentum)
            self.running_var.lerp_((variance * count / (count - 1)).float(), self.momentum)
        scale, shift = self.affine_map(mean.float(), variance.float())
        return torch.addcmul(shift, input, scale)

    def affine_map(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        scale = self.weight * torch.rsqrt(variance + self.eps)
        return scale, self.bias - mean * scale


class _SumOverRanks(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(_: Any, gradient: Tensor) -> Tensor:
        return _SumOverRanks.apply(gradient)


@lru_cache(maxsize=64)
def _identity(rows: int) -> np.ndarray:
    return np.arange(rows, dtype=np.int32)[None]
