"""Runs jobs on a Dask cluster, whose workers see the same files as this machine."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

import ved_core
from ved_core.errors import ConfigError, VedError
from ved_core.extras import import_extra
from ved_core.files import sha256_of

T = TypeVar("T")
R = TypeVar("R")
# The release, and the hash of each file that a worker must see.
_Expected = tuple[str, tuple[tuple[Path, str], ...]]

_CONNECT_TIMEOUT, _WORKER_TIMEOUT = 10, 600
# Each worker gets about this many batches: enough to even out the load, and few to schedule.
_BATCHES_A_WORKER = 64


class Cluster:
    def __init__(self, client: Any, shared: Sequence[Path]) -> None:
        self._client = client
        self._expected = ved_core.__version__, tuple((path, sha256_of(path)) for path in shared)

    def workers(self) -> int:
        """Return how many there are, after waiting for the first."""
        try:
            self._client.wait_for_workers(1, _WORKER_TIMEOUT)
        except TimeoutError:
            raise VedError(f"The cluster got no worker in {_WORKER_TIMEOUT} s.") from None
        return max(1, len(self._client.nthreads()))

    def results(self, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """Yield `work` of each item, in order. If a worker dies, its items are done again."""
        size = 1 + len(items) // (_BATCHES_A_WORKER * self.workers())
        futures = [
            self._client.submit(_Batch(work, items[at : at + size], self._expected), pure=False)
            for at in range(0, len(items), size)
        ]
        try:
            for future in futures:
                yield from future.result()
                future.release()
        except import_extra("cluster").KilledWorker:
            raise VedError("One job killed several workers. Give them more memory.") from None
        finally:
            self._client.cancel(futures)


@contextmanager
def connect(address: str, shared: Sequence[Path]) -> Iterator[Cluster]:
    """`shared` has the absolute files that jobs read, and the folders that they write to."""
    distributed = import_extra("cluster")
    with ExitStack() as stack:
        try:
            # The client would take half a minute over an address that cannot be one.
            distributed.comm.get_address_host_port(address)
            client = distributed.Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ConfigError(f"No Dask scheduler answers at '{address}': {error}") from None
        stack.enter_context(client)
        files = [path if path.is_file() else stack.enter_context(_marked(path)) for path in shared]
        yield Cluster(client, files)


@contextmanager
def _marked(folder: Path) -> Iterator[Path]:
    """Yield a file in `folder` that a folder of the same name on another disk does not have."""
    folder.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(prefix=".cluster-", dir=folder) as marker:
        Path(marker.name).chmod(0o644)
        yield Path(marker.name)


class _Batch:
    """An object, since Dask would take a plain argument's lists and tuples apart."""

    def __init__(self, work: Callable[[Any], Any], items: Sequence[Any], expected: _Expected):
        self._work, self._items, self._expected = work, items, expected

    def __call__(self) -> list[Any]:
        # Checked here, since a worker may join at any time.
        _check_worker(*self._expected)
        return [self._work(item) for item in self._items]


@cache
def _check_worker(release: str, files: tuple[tuple[Path, str], ...]) -> None:
    name = f"A worker on {os.uname().nodename}"
    # A process keeps one simulator, which threads would step at the same time.
    if import_extra("cluster").get_worker().state.nthreads > 1:
        raise ConfigError(f"{name} has several threads. Start it with --nthreads 1 --nworkers -1.")
    if release != ved_core.__version__:
        raise ConfigError(f"{name} has ved {ved_core.__version__}, and this is {release}.")
    for path, digest in files:
        if not (path.is_file() and sha256_of(path) == digest):
            shown = path.parent if path.name.startswith(".cluster-") else path
            raise ConfigError(f"{name} does not share {shown}. Use a disk that all machines mount.")
