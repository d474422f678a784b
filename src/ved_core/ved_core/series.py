"""Searches in values that follow one another in time."""

import numpy as np


def runs_of(flags: np.ndarray) -> np.ndarray:
    """Return (N, 2) where each run of true flags starts, and where the next false one is."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def nearest(known: np.ndarray, stamps: np.ndarray) -> np.ndarray:
    """Return the index of the nearest of the sorted `known` stamps, for each of `stamps`."""
    return np.asarray(np.searchsorted((known[1:] + known[:-1]) / 2, stamps))
