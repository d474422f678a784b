"""The training loop."""

import hashlib
import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from joblib import cpu_count
from torch.utils.data import DataLoader
from tqdm import tqdm

from ved_core.episodes import Episode
from ved_core.errors import DataError
from ved_core.model_file import ModelCard
from ved_core.seeds import Stream, generator
from ved_policy.network.model import Network
from ved_policy.policy import Policy
from ved_policy.training.batches import Batch, Batches
from ved_policy.training.checkpoint import Checkpoint
from ved_policy.training.curve import plot_losses
from ved_policy.training.demonstrations import cache_episodes, load_demonstration, rig_of
from ved_policy.training.recipe import Recipe, Schedule

CHECKPOINT_PERIOD = 20.0
# One is also written at this step, so that a folder that cannot take it fails early.
FIRST_CHECKPOINT = 50


@dataclass(frozen=True)
class TrainingResult:
    model: Path
    loss_curve: Path
    steps: int
    resumed_at: int
    loss: float


def train(
    episodes: list[Episode],
    recipe: Recipe,
    out: Path,
    jobs: int | None = None,
) -> TrainingResult:
    """Train a model on `jobs` cores, going on from `out`'s checkpoint if there is one."""
    rig, schedule = rig_of(episodes[0]), recipe.schedule
    folders = cache_episodes(episodes, recipe.cloud)
    batches = Batches([load_demonstration(folder) for folder in folders], rig, recipe)

    torch.manual_seed(recipe.seed)
    network = Network(recipe.network)
    optimizer = torch.optim.AdamW(
        network.parameters(), betas=schedule.betas, weight_decay=schedule.weight_decay, fused=True
    )
    identity = hashlib.sha256(repr((recipe, [f.name for f in folders])).encode()).hexdigest()
    checkpoint = Checkpoint(out.with_name(f"{out.name}.resume"), identity, network, optimizer)
    losses = checkpoint.restore()
    resumed_at, saved, curve = len(losses), time.monotonic(), out.with_suffix(".loss.png")

    cores = jobs or cpu_count()
    workers = min(cores // 2, 8)
    torch.set_num_threads(cores - workers)
    remaining = range(resumed_at, schedule.steps)
    loader = DataLoader(cast(Any, batches), None, sampler=remaining, num_workers=workers)
    progress = tqdm(
        loader, "Training", schedule.steps, initial=resumed_at, unit="step", mininterval=1
    )
    for batch in progress:
        losses.append(_step(network, optimizer, batch, recipe, len(losses)))
        if len(losses) % 20 == 0:
            progress.set_postfix_str(f"loss {np.mean(losses[-100:]):.4f}", refresh=False)
        if time.monotonic() - saved > CHECKPOINT_PERIOD or len(losses) == FIRST_CHECKPOINT:
            checkpoint.save(losses)
            plot_losses(losses, curve)
            saved = time.monotonic()

    loss = float(np.mean(losses[-100:]))
    settings = recipe.model_dump(mode="json", exclude={"cloud", "network", "replan_period"})
    card = ModelCard(
        rig=rig,
        cloud=recipe.cloud,
        replan_period=recipe.replan_period,
        network=recipe.network.model_dump(mode="json"),
        training=settings | {"episodes": len(episodes), "loss": loss},
    )
    Policy(card, network).save(out)
    plot_losses(losses, curve)
    checkpoint.path.unlink(missing_ok=True)
    return TrainingResult(out, curve, schedule.steps, resumed_at, loss)


def learning_rate(schedule: Schedule, step: int) -> float:
    """Return the rate after a linear warm-up, and a cosine to zero."""
    warmup = min(schedule.warmup_steps, schedule.steps // 2)
    if step < warmup:
        return schedule.learning_rate * (step + 1) / warmup
    done = (step - warmup) / (schedule.steps - warmup)
    return schedule.learning_rate * (1 + math.cos(math.pi * done)) / 2


def _step(
    network: Network, optimizer: torch.optim.Optimizer, batch: Batch, recipe: Recipe, step: int
) -> float:
    # Dropout, too, must not depend on where the run was interrupted.
    torch.manual_seed(generator(Stream.DROPOUT, recipe.seed, step).integers(2**62))
    for group in optimizer.param_groups:
        group["lr"] = learning_rate(recipe.schedule, step)
    loss = network(batch.clouds, *map(torch.from_numpy, (batch.actions, batch.noise, batch.levels)))
    if not loss.isfinite():
        raise DataError(f"The loss is not finite at step {step}. Check the demonstrations.")
    optimizer.zero_grad()
    loss.backward()
    if recipe.schedule.max_gradient_norm is not None:
        limit = recipe.schedule.max_gradient_norm
        torch.nn.utils.clip_grad_norm_(network.parameters(), limit, foreach=True)
    optimizer.step()
    return float(loss.detach())
