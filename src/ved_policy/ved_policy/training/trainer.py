"""A training run: its data, progress, checkpoints and result."""

import hashlib
import multiprocessing
import os
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from joblib import cpu_count
from torch.utils.data import DataLoader
from tqdm import tqdm

from ved_core.episodes import Episode
from ved_core.errors import ConfigError
from ved_policy.baselines.batches import ImageBatch, ImageBatches
from ved_policy.baselines.images import cache_footage, load_footage
from ved_policy.baselines.network import BaselineNetwork
from ved_policy.baselines.policy import ImagePolicy
from ved_policy.baselines.recipe import BaselineRecipe
from ved_policy.network.model import Network
from ved_policy.policy import Policy
from ved_policy.training.batches import Batch, Batches
from ved_policy.training.checkpoint import Checkpoint
from ved_policy.training.curve import plot_losses
from ved_policy.training.demonstrations import cache_episodes, load_demonstration, rig_of
from ved_policy.training.optimization import Optimization
from ved_policy.training.ranks import Ranks, join_ranks
from ved_policy.training.recipe import Recipe

# Checkpoints are this many seconds apart, or more if writing them would slow a large model.
CHECKPOINT_PERIOD = 20.0
# One is also written at this step, so that a folder that cannot take it fails early.
FIRST_CHECKPOINT = 50
MAX_WORKERS = 12

AnyRecipe = Recipe | BaselineRecipe


@dataclass(frozen=True)
class TrainingResult:
    model: Path
    loss_curve: Path
    steps: int
    resumed_at: int
    loss: float


def train(
    episodes: list[Episode], recipe: AnyRecipe, out: Path, jobs: int | None = None
) -> TrainingResult | None:
    """Train a model on `jobs` cores, going on from `out`'s checkpoint if there is one.

    Under torchrun, only the first rank writes files and returns a result.
    """
    with join_ranks() as ranks:
        if recipe.schedule.batch_size % ranks.count:
            raise ConfigError(
                f"{ranks.count} ranks cannot share a batch of {recipe.schedule.batch_size}. "
                "Pass a --batch-size that they divide."
            )
        return _train(
            episodes, recipe, out, ranks, jobs or max(1, cpu_count() // ranks.local_count)
        )


def _train(
    episodes: list[Episode], recipe: AnyRecipe, out: Path, ranks: Ranks, cores: int
) -> TrainingResult | None:
    rig, leads = rig_of(episodes[0]), ranks.index == 0
    folders, batches = _data(episodes, recipe, ranks, cores * ranks.local_count)
    steps = recipe.schedule.steps_for(len(batches.steps))

    torch.manual_seed(recipe.seed)
    network: Network | BaselineNetwork
    if isinstance(recipe, Recipe):
        network = Network(recipe.network)
    else:
        network = BaselineNetwork(recipe.network)
    optimization = Optimization(network, recipe.schedule, steps, recipe.seed, ranks)
    identity = hashlib.sha256(repr((recipe, [f.name for f in folders])).encode()).hexdigest()
    checkpoint = Checkpoint(
        out.with_name(f"{out.name}.resume"), identity, network, optimization.optimizer
    )
    losses, curve = checkpoint.restore(), out.with_name(f"{out.stem}.loss.png")
    resumed_at, due = len(losses), time.monotonic() + CHECKPOINT_PERIOD
    if ranks.mean(resumed_at) != resumed_at:
        raise ConfigError(f"To resume, every machine must see the same {checkpoint.path}.")

    loader = _loader(batches, range(resumed_at, steps), ranks.device, cores)
    bar = tqdm(
        loader, "Training", steps, initial=resumed_at, unit="step", mininterval=1, disable=not leads
    )
    for batch in bar:
        losses.append(optimization.step(batch, len(losses)))
        bar.set_postfix_str(f"loss {np.mean(losses[-100:]):.4f}", refresh=False)
        if leads and ((now := time.monotonic()) > due or len(losses) == FIRST_CHECKPOINT):
            checkpoint.save(losses)
            plot_losses(losses, curve)
            due = now + max(CHECKPOINT_PERIOD, 50 * (time.monotonic() - now))
    if not leads:
        return None

    loss = float(np.mean(losses[-100:]))
    card = recipe.card(rig, episodes=len(episodes), loss=loss)
    policy = Policy(card, network) if isinstance(network, Network) else ImagePolicy(card, network)
    policy.save(out)
    plot_losses(losses, curve)
    checkpoint.path.unlink(missing_ok=True)
    return TrainingResult(out, curve, steps, resumed_at, loss)


def _data(
    episodes: list[Episode], recipe: AnyRecipe, ranks: Ranks, jobs: int
) -> tuple[list[Path], Batches | ImageBatches]:
    """Return the episodes' folders in the cache, and this rank's batches."""
    if isinstance(recipe, BaselineRecipe):
        size = recipe.network.image.size_px
        folders = ranks.in_turn(lambda: cache_footage(episodes, size, jobs))
        footage = [load_footage(folder) for folder in folders]
        return folders, ImageBatches(footage, recipe, ranks.index, ranks.count)
    folders = ranks.in_turn(lambda: cache_episodes(episodes, recipe.cloud, jobs))
    demonstrations = [load_demonstration(folder) for folder in folders]
    return folders, Batches(demonstrations, rig_of(episodes[0]), recipe, ranks.index, ranks.count)


def _loader(
    batches: Batches | ImageBatches, numbers: range, device: torch.device, cores: int
) -> Iterable[Batch | ImageBatch]:
    """Share the cores between making batches and learning from them."""
    if device.type == "cuda":
        workers = cores - 1
    elif batches.recipe.network.is_large:
        workers = cores // 8
    else:
        workers = cores // 2
    workers = min(workers, MAX_WORKERS)
    torch.set_num_threads(cores - workers)
    return DataLoader(
        cast(Any, batches),
        None,
        sampler=numbers,
        num_workers=workers,
        # Any other way of starting would send each worker its own copy of every cloud.
        multiprocessing_context="fork" if workers else None,
        collate_fn=_with_maps if device.type == "cpu" else None,
        worker_init_fn=_end_with_parent,
    )


def _with_maps(batch: Any) -> Any:
    """Have the worker search for neighbours. A GPU does so itself."""
    if isinstance(batch, Batch):
        batch.clouds.maps(torch.device("cpu"))
    return batch


def _end_with_parent(_: int) -> None:
    """If training is killed, a worker would otherwise wait for ever to hand over its batch."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
