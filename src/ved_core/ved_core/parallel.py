"""Runs independent jobs on every core, with progress on stderr."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")


def run_all(
    work: Callable[[T], R],
    items: Sequence[T],
    label: str,
    jobs: int | None = None,
    unit: str = "episode",
) -> list[R]:
    """Return `work` of each item, in order. `jobs` is the number of processes, one thread each."""
    if not items:
        return []
    with parallel_config("loky", inner_max_num_threads=1):
        pool = Parallel(min(jobs or cpu_count(), len(items)), return_as="generator")
        results = pool(delayed(work)(item) for item in items)
        return list(tqdm(results, label, len(items), unit=unit, mininterval=1))
