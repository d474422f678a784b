"""Convolution through a table of neighbours, as a differentiable torch function."""

import threading
from dataclasses import dataclass
from typing import Any, Self

import numba
import numpy as np
import torch
from torch import Tensor, nn

from ved_policy.sparse import kernels
from ved_policy.sparse.maps import Table
from ved_policy.sparse.tile import lanes_for

# Sharing torch's OpenMP threads keeps two pools from fighting over the cores.
numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]
_told_numba = threading.local()


def convolve(features: Tensor, kernel: Tensor, table: Table) -> Tensor:
    """Return (M, D) from (N, C) features, a (K, C, D) kernel and a (K, M) table of input rows.

    A row of -1 adds nothing. D, and C if the features need a gradient, are multiples of 16.
    """
    if features.is_cpu:
        return _CpuConvolution.apply(features.float(), kernel, table)
    return gather_and_multiply(features, kernel, table)


def gather_and_multiply(features: Tensor, kernel: Tensor, table: Table) -> Tensor:
    """The same convolution in plain torch, for devices other than the CPU."""
    rows = torch.as_tensor(table, device=features.device).T
    # A missing neighbour's -1 picks the added row of zeros.
    padded = nn.functional.pad(features, (0, 0, 0, 1))
    gathered = nn.functional.embedding(rows % len(padded), padded, padding_idx=-1)
    return gathered.flatten(1) @ kernel.flatten(0, 1)


@dataclass(frozen=True)
class PackedKernel:
    """A kernel and bias laid out for the CPU. Calling it convolves, with no gradient."""

    panels: np.ndarray
    bias: np.ndarray

    @classmethod
    def of(cls, kernel: Tensor, bias: Tensor | None = None) -> Self:
        width = kernel.shape[2]
        panels = kernel.detach().unflatten(2, (-1, lanes_for(width))).permute(2, 0, 1, 3)
        return cls(_array(panels), np.zeros(width, np.float32) if bias is None else _array(bias))

    def __call__(self, features: Tensor, table: Table) -> Tensor:
        out = torch.empty(table.shape[1], len(self.bias))
        _use_torchs_threads()
        kernels.convolve(_array(features), self.panels, self.bias, table, out.numpy())
        return out


class _CpuConvolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, kernel: Tensor, table: np.ndarray) -> Tensor:
        ctx.save_for_backward(features, kernel)
        ctx.table = table
        return PackedKernel.of(kernel)(features, table)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, None]:
        features, kernel = ctx.saved_tensors
        gradient, of_features = gradient.contiguous(), None
        if ctx.needs_input_grad[0]:
            table = kernels.reverse(ctx.table, len(features))
            of_features = PackedKernel.of(kernel.transpose(1, 2))(gradient, table)
        of_kernel, lanes = torch.zeros(kernel.shape), lanes_for(kernel.shape[2])
        arrays = _array(features), _array(gradient)
        kernels.kernel_gradient(*arrays, ctx.table, lanes, of_kernel.numpy())
        return of_features, of_kernel, None


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


def _use_torchs_threads() -> None:
    threads = torch.get_num_threads()
    if getattr(_told_numba, "threads", None) != threads:
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        # When numba starts up, it raises OpenMP's thread count to every core.
        torch.set_num_threads(threads)
        _told_numba.threads = threads
