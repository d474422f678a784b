"""Thins a shape to lines one pixel wide, and lists those lines between their ends and forks."""

from dataclasses import dataclass

import numpy as np
from numba import njit


@dataclass(frozen=True)
class Branch:
    """(N, 2) pixels in order, and whether the first and the last adjoin a fork."""

    pixels: np.ndarray
    forks: tuple[bool, bool]


def branches(shape: np.ndarray, min_spur: float) -> list[Branch]:
    """Return the skeleton of an (H, W) boolean shape with an empty border, which is used up."""
    stride = shape.shape[1]
    flat = shape.view(np.uint8).ravel()
    ring = np.array([1, 1 - stride, -stride, -1 - stride, -1, stride - 1, stride, stride + 1])
    alive = np.flatnonzero(shape)
    for rounds_left in (2, 1, 0):
        alive = alive[: _thin(flat, alive, ring, _REMOVABLE)]
        order, table = np.empty_like(alive), np.empty((len(alive), 4), np.int64)
        table = table[: _walk(flat, alive, ring, order, table)]
        spurs = table[(table[:, 2] != table[:, 3]) & (table[:, 1] - table[:, 0] < min_spur)]
        if not (len(spurs) and rounds_left):
            break
        for start, stop, _, _ in spurs.tolist():
            flat[order[start:stop]] = 0
        alive = alive[flat[alive] > 0]
    pixels = np.column_stack(np.divmod(order, stride)[::-1]).astype(float)
    return [
        _opened(Branch(pixels[start:stop], (bool(first), bool(last))), int(min_spur) + 1)
        for start, stop, first, last in table.tolist()
    ]


def _opened(branch: Branch, reach: int) -> Branch:
    """Start a closed loop at its sharpest corner, where the rest of a crossing may be hidden."""
    pixels = branch.pixels
    if any(branch.forks) or len(pixels) < 4 * reach or np.abs(pixels[0] - pixels[-1]).max() > 1:
        return branch
    chords = np.roll(pixels, reach, axis=0) - np.roll(pixels, -reach, axis=0)
    return Branch(np.roll(pixels, -np.hypot(*chords.T).argmin(), axis=0), (True, True))


def _removable() -> np.ndarray:
    """For each pattern of eight neighbours: the pixel neither ends a line nor holds it together."""
    empty = 1 - (np.arange(256)[:, None] >> np.arange(8) & 1)
    sides, corners = empty[:, ::2], empty[:, 1::2]
    # Yokoi's connectivity number.
    parts = (sides - sides * corners * np.roll(sides, -1, axis=1)).sum(axis=1)
    return np.asarray((parts == 1) & (empty.sum(axis=1) < 7))


_REMOVABLE = _removable()


@njit(cache=True, nogil=True)
def _thin(flat: np.ndarray, alive: np.ndarray, ring: np.ndarray, removable: np.ndarray) -> int:
    """Peel from each side in turn. Return how many pixels are left, at the start of `alive`."""
    count, before = len(alive), -1
    while count != before:
        before = count
        for side in (2, 6, 0, 4):
            kept = 0
            for index in range(count):
                pixel, pattern = alive[index], 0
                if not flat[pixel + ring[side]]:
                    for k in range(8):
                        pattern |= flat[pixel + ring[k]] << k
                if not removable[pattern]:
                    alive[index], alive[kept] = alive[kept], pixel
                    kept += 1
            for index in range(kept, count):
                flat[alive[index]] = 0
            count = kept
    return count


@njit(cache=True, nogil=True)
def _walk(
    flat: np.ndarray, alive: np.ndarray, ring: np.ndarray, order: np.ndarray, table: np.ndarray
) -> int:
    """Fill `order` with pixels, and `table` with each branch's start, stop and two forks."""
    fresh, fork, walked = 1, 2, 3
    for pixel in alive:
        neighbours = 0
        for step in ring:
            neighbours += flat[pixel + step] > 0
        flat[pixel] = fork if neighbours > 2 else fresh
    count = filled = 0
    # A closed loop has no end to start from, so it waits for the second pass.
    for most_neighbours in range(1, 3):
        for pixel in alive:
            neighbours = forks = 0
            for step in ring:
                neighbours += flat[pixel + step] == fresh
                forks += flat[pixel + step] == fork
            if flat[pixel] != fresh or neighbours > most_neighbours:
                continue
            start, first_forks, following = filled, forks, pixel
            while following:
                here, following, forks = following, 0, 0
                flat[here], order[filled] = walked, here
                filled += 1
                for step in ring:
                    forks += flat[here + step] == fork
                    if flat[here + step] == fresh:
                        following = here + step
            table[count, 0], table[count, 1] = start, filled
            table[count, 2], table[count, 3] = first_forks > 0, forks > (filled - start == 1)
            count += 1
    for pixel in alive:
        flat[pixel] = fresh
    return count
