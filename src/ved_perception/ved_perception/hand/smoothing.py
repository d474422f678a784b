"""Smoothing with no lag, which keeps corners and rests, bridges gaps and ignores outliers."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded

from ved_core.chunks import STEP

_ROUNDS = 20
# A sample this many deviations from the curve counts half.
_OUTLIER = 4.0
# Rates below this share of the typical one are as good as zero.
_FLAT = 0.03


@dataclass(frozen=True)
class Agility:
    """How fast a signal typically changes: per second, and per second squared."""

    speed: float
    acceleration: float


def smooth(stamps: np.ndarray, values: np.ndarray, noise: float, agility: Agility) -> np.ndarray:
    """Return the likeliest curve behind three or more (T, D) samples. NaN rows are gaps.

    Speed and acceleration are penalised by their size rather than its square (trend filtering),
    so a sharp stop costs no more than a gentle one. `noise` is one deviation on each axis.
    """
    seen = np.isfinite(values).all(axis=1)
    filled = np.transpose([np.interp(stamps, stamps[seen], axis) for axis in values[seen].T])
    steps = np.diff(stamps)
    spans = (steps[:-1] + steps[1:]) / 2
    first = np.array([-1 / steps, 1 / steps]) / agility.speed
    second = np.array([1 / steps[:-1], -1 / steps[:-1] - 1 / steps[1:], 1 / steps[1:]]) / spans
    penalties = ((first, steps / STEP), (second / agility.acceleration, spans / STEP))

    curve = _without_spikes(filled)
    for _ in range(_ROUNDS):
        misfit = ((filled - curve) ** 2).mean(axis=1) / (_OUTLIER * noise) ** 2
        trust = seen / (1 + misfit**2) / noise**2
        bands = np.zeros((3, len(stamps)))
        bands[0] = trust
        for stencil, lengths in penalties:
            count = len(lengths)
            rates = sum(row[:, None] * curve[i : i + count] for i, row in enumerate(stencil))
            weights = lengths / np.hypot(np.linalg.norm(rates, axis=1), _FLAT)
            for i, j in zip(*np.triu_indices(len(stencil)), strict=True):
                bands[j - i, i : i + count] += weights * stencil[i] * stencil[j]
        curve = solveh_banded(bands, trust[:, None] * filled, lower=True)
    return np.asarray(curve)


def _without_spikes(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, ((2, 2), (0, 0)), mode="edge")
    return np.asarray(np.median(np.lib.stride_tricks.sliding_window_view(padded, 5, 0), axis=-1))
