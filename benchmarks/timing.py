"""Timing that is fair on a noisy machine: the contenders take turns."""

import time
from collections.abc import Callable, Mapping

import numpy as np


def take_turns(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, list[float]]:
    """Return each job's milliseconds in every round, after one round that is not counted."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: values[1:] for name, values in times.items()}


def medians(times: Mapping[str, list[float]]) -> dict[str, float]:
    return {name: round(float(np.median(values)), 3) for name, values in times.items()}
