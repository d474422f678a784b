"""Slow work off the callback thread."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from ved_ros.node import Node

T = TypeVar("T")


class NewestWorker(Generic[T]):
    """Works on the newest item and drops the rest, with counts and times in /diagnostics.

    An exception in the work ends the node.
    """

    def __init__(self, node: Node, work: Callable[[T], None]) -> None:
        self._work, self._figures = work, node.figures
        self._figures.update(received=0, dropped=0, work_ms=0)
        self._pool = ThreadPoolExecutor(max_workers=1)
        self._waiting: Future[None] | None = None
        self._error: Exception | None = None
        node.every(0.2, self._raise_error)

    def submit(self, item: T) -> None:
        self._figures["received"] += 1
        if self._waiting is not None and self._waiting.cancel():
            self._figures["dropped"] += 1
        self._waiting = self._pool.submit(self._timed, item)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _timed(self, item: T) -> None:
        start = time.perf_counter()
        try:
            self._work(item)
        except Exception as error:
            self._error = error
        self._figures["work_ms"] = 1000 * (time.perf_counter() - start)

    def _raise_error(self) -> None:
        if self._error is not None:
            raise self._error
