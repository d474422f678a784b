"""Timing that is fair on a noisy machine: the contenders take turns."""

import os
import time
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import torch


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


def fastest(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Return each job's median milliseconds, with one thread or with all, whichever is less."""

    def with_threads(count: int, job: Callable[[], object]) -> None:
        torch.set_num_threads(count)
        job()

    counts = {1, os.cpu_count() or 1}
    variants = {
        f"{name}/{n}": partial(with_threads, n, jobs[name]) for n in counts for name in jobs
    }
    times = medians(take_turns(variants, rounds))
    return {name: min(times[f"{name}/{n}"] for n in counts) for name in jobs}
