"""Sparse convolution as a torch layer."""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn

from ved_policy.sparse import kernels
from ved_policy.sparse.tile import lanes_for


class SparseConv(nn.Module):
    """A convolution with no bias, whose kernel is (offsets, in, out) as in MinkowskiEngine."""

    def __init__(self, inputs: int, outputs: int, offsets: int = 27) -> None:
        super().__init__()
        bound = (inputs * offsets) ** -0.5
        self.kernel = nn.Parameter(torch.empty(offsets, inputs, outputs).uniform_(-bound, bound))

    def forward(self, features: Tensor, table: np.ndarray) -> Tensor:
        """Return (M, out) from (N, in) features and an (offsets, M) table of neighbours."""
        if features.is_cpu:
            result: Tensor = _CpuConvolution.apply(features.float(), self.kernel, table)
            return result
        return gather_and_multiply(features, self.kernel, table)


def gather_and_multiply(features: Tensor, kernel: Tensor, table: np.ndarray) -> Tensor:
    """The same convolution in plain torch, for devices other than the CPU."""
    rows = torch.from_numpy(table).to(features.device).T
    # A missing neighbour's -1 picks the added row of zeros.
    padded = nn.functional.pad(features, (0, 0, 0, 1))
    gathered = nn.functional.embedding(rows % len(padded), padded, padding_idx=-1)
    return gathered.flatten(1) @ kernel.flatten(0, 1)


def cut_into_panels(kernel: Tensor) -> np.ndarray:
    """Return a (K, C, D) kernel in the layout that `kernels.convolve` takes."""
    split = kernel.detach().unflatten(2, (-1, lanes_for(kernel.shape[2])))
    return split.permute(2, 0, 1, 3).contiguous().numpy()


def use_torchs_threads() -> None:
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    # The two share OpenMP, whose thread count numba raises to every core when it starts up.
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)


def _convolve(features: Tensor, kernel: Tensor, table: np.ndarray) -> Tensor:
    out = features.new_zeros(table.shape[1], kernel.shape[2])
    use_torchs_threads()
    kernels.convolve(_array(features), cut_into_panels(kernel), table, out.numpy())
    return out


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


class _CpuConvolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, kernel: Tensor, table: np.ndarray) -> Tensor:
        ctx.save_for_backward(features, kernel)
        ctx.table = table
        return _convolve(features, kernel, table)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, None]:
        features, kernel = ctx.saved_tensors
        gradient, of_features = gradient.contiguous(), None
        if ctx.needs_input_grad[0]:
            table = kernels.reverse(ctx.table, len(features))
            of_features = _convolve(gradient, kernel.transpose(1, 2), table)
        of_kernel, lanes = torch.zeros_like(kernel), lanes_for(kernel.shape[2])
        kernels.kernel_gradient(
            _array(features), _array(gradient), ctx.table, lanes, of_kernel.numpy()
        )
        return of_features, of_kernel, None
