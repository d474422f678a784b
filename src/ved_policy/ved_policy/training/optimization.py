"""One step of training."""

import math

import torch
from torch.nn.parallel import DistributedDataParallel

from ved_core.errors import DataError
from ved_core.seeds import Stream, generator
from ved_policy.baselines.batches import ImageBatch
from ved_policy.training.batches import Batch
from ved_policy.training.ranks import Ranks
from ved_policy.training.recipe import Schedule


class Optimization:
    def __init__(
        self, network: torch.nn.Module, schedule: Schedule, steps: int, seed: int, ranks: Ranks
    ) -> None:
        self._schedule, self._steps, self._seed, self._ranks = schedule, steps, seed, ranks
        self._model: torch.nn.Module = network.to(ranks.device)
        self.optimizer = torch.optim.AdamW(
            network.parameters(),
            betas=schedule.betas,
            weight_decay=schedule.weight_decay,
            fused=True,
        )
        if ranks.count > 1:
            # Every rank computes the same running statistics itself.
            self._model = DistributedDataParallel(network, broadcast_buffers=False)
        on_gpu = ranks.device.type == "cuda"
        self._mixed = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)

    def step(self, batch: Batch | ImageBatch, number: int) -> float:
        """Learn from this rank's part of a batch, and return the whole batch's loss."""
        ranks = self._ranks
        # Dropout, too, must not depend on where the run was interrupted.
        rng = generator(Stream.DROPOUT, self._seed, number * ranks.count + ranks.index)
        torch.manual_seed(rng.integers(2**62))
        arrays = batch.actions, batch.noise, batch.levels
        with torch.autocast(ranks.device.type, torch.bfloat16, enabled=self._mixed):
            loss = self._model(
                batch.inputs, *(torch.from_numpy(a).to(ranks.device) for a in arrays)
            )
        self.optimizer.zero_grad()
        loss.backward()
        if not math.isfinite(mean := ranks.mean(loss.detach())):
            raise DataError(f"The loss is not finite at step {number}. Check the demonstrations.")
        if (limit := self._schedule.max_gradient_norm) is not None:
            torch.nn.utils.clip_grad_norm_(self._model.parameters(), limit, foreach=True)
        for group in self.optimizer.param_groups:
            group["lr"] = self._learning_rate(number)
        self.optimizer.step()
        return mean

    def _learning_rate(self, step: int) -> float:
        """Return the rate after a linear warm-up, and a cosine to zero."""
        peak, warmup = (
            self._schedule.learning_rate,
            min(self._schedule.warmup_steps, self._steps // 2),
        )
        if step < warmup:
            return peak * (step + 1) / warmup
        return peak * (1 + math.cos(math.pi * (step - warmup) / (self._steps - warmup))) / 2
