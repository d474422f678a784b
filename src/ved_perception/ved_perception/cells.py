"""Sums of points by voxel, in a hash table.

The cost follows the number of points, and never the size of the space that they span.
"""

import numpy as np
from numba import njit

EMPTY = -1
_AXIS = 2**21 - 1


@njit(cache=True, nogil=True)
def find_keys(columns: np.ndarray, voxel_size: float, keys: np.ndarray) -> None:
    """Pack the cell of each of (6, N) points into one number, 21 bits an axis."""
    scale = np.float32(1 / voxel_size)
    keys[:] = 0
    for axis in range(3):
        for i in range(len(keys)):
            cell = np.int32(np.floor(columns[axis, i] * scale)) + 2**20
            keys[i] = keys[i] << 21 | cell & _AXIS


@njit(cache=True, nogil=True)
def new_cells(most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a table of cell numbers, and each cell's key and sums. Unused room costs nothing."""
    return np.full(1, EMPTY, np.int32), np.empty(most, np.int64), np.empty((most, 7))


@njit(cache=True, nogil=True)
def with_room(table: np.ndarray, cell_keys: np.ndarray, count: int, more: int) -> np.ndarray:
    """Return the table, or a larger one if `more` cells would crowd it."""
    slots = len(table)
    if slots >= 3 * (count + more):
        return table
    while slots < 6 * (count + more):
        slots *= 2
    table = np.full(slots, EMPTY, np.int32)
    for cell in range(count):
        table[_slot(table, cell_keys, cell_keys[cell])] = cell
    return table


@njit(cache=True, nogil=True)
def add_points(
    table: np.ndarray,
    cell_keys: np.ndarray,
    sums: np.ndarray,
    count: int,
    keys: np.ndarray,
    columns: np.ndarray,
) -> int:
    """Add the (6, N) points whose key is not EMPTY, and return the new number of cells."""
    for i in range(len(keys)):
        if keys[i] == EMPTY:
            continue
        slot = _slot(table, cell_keys, keys[i])
        if table[slot] == EMPTY:
            table[slot], cell_keys[count] = count, keys[i]
            for j in range(7):
                sums[count, j] = 0
            count += 1
        cell = np.uint64(table[slot])
        for j in range(6):
            sums[cell, j] += columns[j, i]
        sums[cell, 6] += 1
    return count


@njit(cache=True, nogil=True)
def means(sums: np.ndarray, white: float) -> np.ndarray:
    """Return (N, 6) mean points, with colours divided by `white`."""
    points = np.empty((len(sums), 6), np.float32)
    for i in range(len(sums)):
        for j in range(6):
            points[i, j] = sums[i, j] / (sums[i, 6] * (1 if j < 3 else white))
    return points


@njit(cache=True, nogil=True, inline="always")
def _slot(table: np.ndarray, cell_keys: np.ndarray, key: int) -> np.uint64:
    """Return the slot that holds the cell of `key`, or the empty one where it belongs."""
    last = np.uint64(len(table) - 1)
    slot = np.uint64((key ^ key >> 29) * 0x2545F4914F6CDD1D >> 32) & last
    while table[slot] != EMPTY and cell_keys[np.uint64(table[slot])] != key:
        slot = (slot + np.uint64(1)) & last
    return slot
