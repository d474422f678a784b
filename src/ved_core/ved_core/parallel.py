"""Runs independent jobs on every core, or on a cluster, with progress on stderr."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from tqdm import tqdm

from ved_core.cluster import Cluster, connect

T = TypeVar("T")
R = TypeVar("R")

_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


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
    cluster = _cluster.get()
    with parallel_config("loky", inner_max_num_threads=1):
        if cluster:
            results = cluster.results(work, items)
        else:
            pool = Parallel(min(worker_count(jobs), len(items)), return_as="generator")
            results = pool(delayed(work)(item) for item in items)
        return list(tqdm(results, label, len(items), unit=unit, mininterval=1))


def worker_count(jobs: int | None) -> int:
    """Return how many items `run_all` works on at once."""
    cluster = _cluster.get()
    return cluster.workers() if cluster else jobs or cpu_count()


def may_repeat() -> bool:
    """Return whether `run_all` may do a finished item again, as after a cluster's worker dies."""
    return _cluster.get() is not None


@contextmanager
def on_cluster(address: str | None, *shared: Path) -> Iterator[None]:
    """Have `run_all` use the Dask scheduler at `address`, if there is one.

    Args:
        shared: The absolute files that jobs read, and the folders that they write to.
    """
    if address is None:
        yield
        return
    with connect(address, shared) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)
