"""Which voxels each layer has, and which of them are neighbours.

A voxel is one integer key: cloud, z, y, x, 16 bits each, in units of input voxels. Sorted keys
make every neighbour search a single merge, whose cost is linear however far apart the points are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numba import njit

from ved_core.errors import DataError

_ZERO = 2**15
_AXES = np.array([1, 2**16, 2**32])
_CLOUD = 2**48
# Leaves room for a neighbour of the coarsest voxel.
MAX_COORDINATE = _ZERO - 1024


@dataclass(frozen=True)
class BlockMaps:
    """A residual block's neighbours: (kernel offsets, output voxels) input rows, -1 for none."""

    strided: np.ndarray
    inner: np.ndarray

    @property
    def shortcut(self) -> np.ndarray:
        """The 1x1x1 kernel reads only an input that lies exactly on the output voxel."""
        return self.strided[13:14]


@dataclass(frozen=True)
class SparseBatch:
    """Clouds made ready for the encoder.

    Attributes:
        features: (N, C), a row for each input voxel.
        pool: (N,) the pooled voxel that each input voxel is added to.
        token_cells: (T, 3) coordinates of the last layer's voxels, cloud after cloud.
        token_counts: (B,) how many of them each cloud has.
    """

    features: np.ndarray
    keys: np.ndarray
    stem: np.ndarray
    pool: np.ndarray
    blocks: tuple[BlockMaps, ...]
    token_cells: np.ndarray
    token_counts: np.ndarray

    def voxel_counts(self) -> np.ndarray:
        """Return (B,) how many input voxels each cloud has."""
        return np.diff(np.searchsorted(self.keys, _CLOUD * np.arange(len(self.token_counts) + 1)))

    def tokens(self) -> np.ndarray:
        """Return (N,) the token whose cell each input voxel lies in."""
        pooled = np.empty(self.pool.max() + 1, np.int64)
        pooled[self.pool] = _coarsened(self.keys, 2 ** (len(self.blocks) + 1))
        return np.asarray(np.unique(pooled, return_inverse=True)[1][self.pool])


def make_batch(
    cells: Sequence[np.ndarray], features: Sequence[np.ndarray], blocks: int
) -> SparseBatch:
    """Return the maps for clouds of (N, 3) integer cells. The first point in a cell is kept."""
    joined = np.concatenate(cells)
    if np.abs(joined).max() > MAX_COORDINATE:
        raise DataError(f"A point lies more than {MAX_COORDINATE} voxels from the origin.")
    clouds = np.repeat(np.arange(len(cells)), [len(cloud) for cloud in cells])
    x, y, z = joined.T.astype(np.int64) + _ZERO
    inputs, first = _distinct(clouds * _CLOUD + z * _AXES[2] + y * _AXES[1] + x)

    keys, pool = np.unique(_coarsened(inputs, 2), return_inverse=True)
    maps = []
    for spacing in (2**level for level in range(1, blocks + 1)):
        coarser = _distinct(_coarsened(keys, 2 * spacing))[0]
        inner = neighbours(coarser, coarser, 2 * spacing)
        maps.append(BlockMaps(neighbours(keys, coarser, spacing), inner))
        keys = coarser
    return SparseBatch(
        features=np.concatenate(features).take(first, axis=0),
        keys=inputs,
        stem=neighbours(inputs, inputs, 1),
        pool=pool,
        blocks=tuple(maps),
        token_cells=coordinates_of(keys)[:, 1:],
        token_counts=np.bincount(keys // _CLOUD, minlength=len(cells)),
    )


def coordinates_of(keys: np.ndarray) -> np.ndarray:
    """Return (N, 4): cloud, x, y, z."""
    return np.column_stack([keys // _CLOUD, keys[:, None] // _AXES % 2**16 - _ZERO])


def neighbours(inputs: np.ndarray, outputs: np.ndarray, spacing: int) -> np.ndarray:
    """Return (27, M): the input row at each offset from each output. x varies fastest."""
    lines = np.array([(-1, dy, dz) for dz, dy in product((-1, 0, 1), repeat=2)])
    return _merge(inputs, outputs, spacing * lines @ _AXES, spacing)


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
