"""Which voxels each layer has, and which of them are neighbours.

A voxel is one integer key: cloud, z, y, x, 16 bits each, in units of input voxels. Sorted keys
make every neighbour search a single merge, whose cost is linear however far apart the points are.
A GPU searches by bisection, which takes less time than sending it the tables would.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import njit
from torch import Tensor

from ved_core.errors import DataError

_ZERO = 2**15
_AXES = np.array([1, 2**16, 2**32])
_CLOUD = 2**48
# Leaves room for a neighbour of the coarsest voxel.
MAX_COORDINATE = _ZERO - 1024
# A kernel's offsets as steps of the key. x varies fastest.
_OFFSETS = np.array(list(product((-1, 0, 1), repeat=3))) @ _AXES[::-1]

# (kernel offsets, output voxels) input rows, -1 for none.
Table = np.ndarray | Tensor


@dataclass(frozen=True)
class BlockMaps:
    strided: Table
    inner: Table

    @property
    def shortcut(self) -> Table:
        """The 1x1x1 kernel reads only an input that lies exactly on the output voxel."""
        return self.strided[13:14]


class Maps(NamedTuple):
    stem: Table
    blocks: list[BlockMaps]


@dataclass(frozen=True)
class SparseBatch:
    """Clouds made ready for the encoder.

    Attributes:
        features: (N, C), a row for each input voxel.
        pool: (N,) the pooled voxel that each input voxel is added to.
        levels: The keys of the pooled voxels, then those of each block's output.
        token_cells: (T, 3) coordinates of the last layer's voxels, cloud after cloud.
        token_counts: (B,) how many of them each cloud has.
    """

    features: np.ndarray
    keys: np.ndarray
    pool: np.ndarray
    levels: tuple[np.ndarray, ...]
    token_cells: np.ndarray
    token_counts: np.ndarray

    def maps(self, device: torch.device) -> Maps:
        """Return every layer's table. The CPU's are kept, and go with a pickled batch."""
        if device.type == "cpu":
            return self._merged
        keys = [torch.from_numpy(level).to(device) for level in (self.keys, *self.levels)]
        return _maps(keys, bisected_neighbours)

    @cached_property
    def _merged(self) -> Maps:
        return _maps([self.keys, *self.levels], neighbours)

    def voxel_counts(self) -> np.ndarray:
        """Return (B,) how many input voxels each cloud has."""
        return np.diff(np.searchsorted(self.keys, _CLOUD * np.arange(len(self.token_counts) + 1)))

    def tokens(self) -> np.ndarray:
        """Return (N,) the token whose cell each input voxel lies in."""
        pooled = _coarsened(self.levels[0], 2 ** len(self.levels))
        return np.asarray(np.searchsorted(self.levels[-1], pooled)[self.pool])


def make_batch(
    cells: Sequence[np.ndarray], features: Sequence[np.ndarray], blocks: int
) -> SparseBatch:
    """Return the batch for clouds of (N, 3) integer cells. The first point in a cell is kept."""
    joined = np.concatenate(cells)
    if np.abs(joined).max() > MAX_COORDINATE:
        raise DataError(f"A point lies more than {MAX_COORDINATE} voxels from the origin.")
    clouds = np.repeat(np.arange(len(cells)), [len(cloud) for cloud in cells])
    x, y, z = joined.T.astype(np.int64) + _ZERO
    inputs, first = _distinct(clouds * _CLOUD + z * _AXES[2] + y * _AXES[1] + x)

    keys, pool = np.unique(_coarsened(inputs, 2), return_inverse=True)
    levels = [keys]
    for level in range(blocks):
        levels.append(keys := _distinct(_coarsened(keys, 4 * 2**level))[0])
    return SparseBatch(
        features=np.concatenate(features).take(first, axis=0),
        keys=inputs,
        pool=pool,
        levels=tuple(levels),
        token_cells=coordinates_of(keys)[:, 1:],
        token_counts=np.bincount(keys // _CLOUD, minlength=len(cells)),
    )


def coordinates_of(keys: np.ndarray) -> np.ndarray:
    """Return (N, 4): cloud, x, y, z."""
    return np.column_stack([keys // _CLOUD, keys[:, None] // _AXES % 2**16 - _ZERO])


def neighbours(inputs: np.ndarray, outputs: np.ndarray, spacing: int) -> np.ndarray:
    """Return (27, M): the input row at each offset from each output."""
    return _merge(inputs, outputs, spacing * _OFFSETS[::3], spacing)


def bisected_neighbours(inputs: Tensor, outputs: Tensor, spacing: int) -> Tensor:
    """The same table in plain torch, for devices other than the CPU."""
    wanted = outputs + torch.from_numpy(spacing * _OFFSETS[:, None]).to(outputs.device)
    rows = torch.searchsorted(inputs, wanted, out_int32=True).clamp_(max=len(inputs) - 1)
    return rows.masked_fill_(inputs[rows] != wanted, -1)


def _maps(keys: Sequence[Any], search: Callable[[Any, Any, int], Table]) -> Maps:
    blocks = [
        BlockMaps(search(fine, coarse, 2**level), search(coarse, coarse, 2 * 2**level))
        for level, (fine, coarse) in enumerate(pairwise(keys[1:]), start=1)
    ]
    return Maps(search(keys[0], keys[0], 1), blocks)


def _coarsened(keys: np.ndarray, spacing: int) -> np.ndarray:
    return np.asarray(keys & ~((spacing - 1) * _AXES.sum()))


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct keys in order, and where each first appears."""
    # As np.unique, but its stable sort takes several times as long.
    order = np.argsort(keys)
    ordered = keys[order]
    starts = np.flatnonzero(np.diff(ordered, prepend=-1))
    return ordered[starts], np.minimum.reduceat(order, starts)


@njit(cache=True, nogil=True)
def _merge(inputs: np.ndarray, outputs: np.ndarray, lines: np.ndarray, spacing: int) -> np.ndarray:
    table = np.empty((27, len(outputs)), np.int32)
    keys = np.append(inputs, np.iinfo(np.int64).max)
    for line in range(9):
        # Unsigned, so that no index is checked for being negative.
        cursor = np.uint64(0)
        for output in range(len(outputs)):
            wanted = outputs[output] + lines[line]
            # It seldom goes further than two, and a branch here would be mispredicted.
            cursor += np.uint64(keys[cursor] < wanted)
            cursor += np.uint64(keys[cursor] < wanted)
            while keys[cursor] < wanted:
                cursor += np.uint64(1)
            row = cursor
            for dx in range(3):
                found = keys[row] == wanted + dx * spacing
                table[3 * line + dx, output] = (np.int64(row) + 1) * found - 1
                row += np.uint64(found)
    return table
