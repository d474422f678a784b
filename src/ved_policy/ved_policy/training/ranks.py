"""The processes of one training run: just this one, or those that torchrun started."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import torch
from torch import distributed

T = TypeVar("T")


@dataclass(frozen=True)
class Ranks:
    index: int
    count: int
    local_index: int
    local_count: int
    device: torch.device

    def in_turn(self, work: Callable[[], T]) -> T:
        """Fill a cache: on the first rank, then on each machine's first, then on the rest."""
        turn = 0 if self.index == 0 else 1 if self.local_index == 0 else 2
        for _ in range(turn):
            self._barrier()
        result = work()
        for _ in range(2 - turn):
            self._barrier()
        return result

    def mean(self, value: float | torch.Tensor) -> float:
        total = torch.as_tensor(value, dtype=torch.float64, device=self.device).clone()
        if self.count > 1:
            distributed.all_reduce(total)
        return float(total) / self.count

    def _barrier(self) -> None:
        if self.count > 1:
            distributed.barrier()


@contextmanager
def join_ranks() -> Iterator[Ranks]:
    """Yield this process's place. It trains on its own GPU if there is CUDA, else on the CPU."""
    index, count = int(os.getenv("RANK", "0")), int(os.getenv("WORLD_SIZE", "1"))
    local = int(os.getenv("LOCAL_RANK", "0")), int(os.getenv("LOCAL_WORLD_SIZE", "1"))
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", local[0])
        torch.cuda.set_device(device)
    if count > 1:
        # The other ranks wait while the first fills the cloud cache.
        backend = "nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=timedelta(hours=2))
    try:
        yield Ranks(index, count, *local, device)
    finally:
        if count > 1:
            distributed.destroy_process_group()
