"""Convolution through a table of neighbours, and its gradients, on the CPU."""

import numpy as np
from numba import njit, prange

from ved_policy.sparse.tile import add_product

# Rows are taken this many at a time, so that their sums stay in the cache across all offsets.
_BLOCK = 768


@njit(cache=True, nogil=True, parallel=True)
def convolve(
    inputs: np.ndarray, panels: np.ndarray, bias: np.ndarray, table: np.ndarray, out: np.ndarray
) -> None:
    """Fill (M, D) `out` with the convolution of (N, C) `inputs`, plus `bias`.

    Args:
        panels: (D / lanes, K, C, lanes), the kernel cut into groups of output channels.
        table: (K, M) the input row at each offset from each output, or -1.
    """
    groups, offsets, channels, lanes = panels.shape
    rows, width = out.shape
    blocks = -(-rows // _BLOCK)
    size = -(-rows // max(blocks, 1))
    for job in prange(blocks * groups):
        block, group = divmod(np.int64(job), groups)
        start, end = block * size, min(rows, (block + 1) * size)
        shift = bias[group * lanes : (group + 1) * lanes]
        for row in range(start, end):
            sums = out[row, group * lanes : (group + 1) * lanes]
            for lane in range(lanes):
                sums[lane] = shift[lane]
        steps = np.arange(channels)
        panel_steps = steps * lanes
        sources, targets = np.empty(size + 1, np.int64), np.empty(size + 1, np.int64)
        for k in range(offsets):
            n = _pairs(table[k], start, end, channels, width, group * lanes, sources, targets)
            panel = panels[group, k]
            add_product(inputs, sources[:n], steps, panel, panel_steps, out, targets, lanes)


@njit(cache=True, nogil=True, parallel=True)
def kernel_gradient(
    inputs: np.ndarray, gradient: np.ndarray, table: np.ndarray, lanes: int, out: np.ndarray
) -> None:
    """Add the gradient of a (K, C, D) kernel to `out`, from the (M, D) gradient of its result."""
    offsets, channels, width = out.shape
    rows, groups, size = len(gradient), width // lanes, _BLOCK // 4
    for job in prange(offsets * groups):
        k, group = divmod(np.int64(job), groups)
        columns = np.arange(channels)
        out_rows = columns * width + group * lanes
        sources, targets = np.empty(size + 1, np.int64), np.empty(size + 1, np.int64)
        for start in range(0, rows, size):
            end = min(rows, start + size)
            n = _pairs(table[k], start, end, channels, width, group * lanes, sources, targets)
            add_product(inputs, columns, sources[:n], gradient, targets, out[k], out_rows, lanes)


@njit(cache=True, nogil=True)
def reverse(table: np.ndarray, inputs: int) -> np.ndarray:
    """Return the table that leads from the inputs back to the outputs."""
    reversed_table = np.full((len(table), inputs), -1, np.int32)
    for k in range(len(table)):
        for output in range(table.shape[1]):
            if table[k, output] >= 0:
                reversed_table[k, table[k, output]] = output
    return reversed_table


@njit(cache=True, nogil=True)
def _pairs(
    row: np.ndarray,
    start: int,
    end: int,
    channels: int,
    width: int,
    column: int,
    sources: np.ndarray,
    targets: np.ndarray,
) -> int:
    """Fill in the flat positions of each input and output that are neighbours, and count them."""
    count = 0
    for output in range(start, end):
        sources[count], targets[count] = row[output] * channels, output * width + column
        count += row[output] >= 0
    return count
