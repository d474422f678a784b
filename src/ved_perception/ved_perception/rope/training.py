"""Trains the keypoint network on masks that it draws itself."""

from pathlib import Path

import numpy as np
import torch
from tqdm import trange

from ved_core.seeds import Stream, generator
from ved_perception.rope.drawing import training_mask
from ved_perception.rope.network import GRID, KEYPOINTS, make_network, patch_of, save_network

BATCH, LEARNING_RATE = 128, 2e-3
MASKS_PER_STEP, MAX_MASKS = 5, 150_000


def train_network(out: Path, steps: int, seed: int) -> float:
    """Write a network to `out`, and return its last mean error, in half-sides of the patch."""
    rng = generator(Stream.TRAINING, seed, 0)
    densities, keypoints = _examples(rng, min(MAX_MASKS, BATCH + MASKS_PER_STEP * steps))
    torch.manual_seed(seed)
    network = make_network()
    optimizer = torch.optim.AdamW(network.parameters(), LEARNING_RATE, fused=True)
    errors = []
    for step in trange(steps, desc="Training", disable=None):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / 200, 1 - step / steps)
        chosen = rng.integers(len(densities), size=BATCH)
        inputs, truth = densities[chosen].float(), keypoints[chosen]
        for axis in np.flatnonzero(rng.random(2) < 0.5).tolist():
            inputs = inputs.flip(-1 - axis)
            truth[..., axis] *= -1
        predicted = network(inputs)
        # A rope has no first end, so the better of the two orders counts.
        loss = torch.minimum(
            *((predicted - order).norm(dim=-1).mean(dim=-1) for order in (truth, truth.flip(1)))
        ).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        errors.append(loss.item())
    save_network(network, out, f"ved rope train-keypoints --steps {steps} --seed {seed}")
    return float(np.mean(errors[-100:]))


def _examples(rng: np.random.Generator, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    densities = np.empty((count, 1, GRID, GRID), np.float16)
    keypoints = np.empty((count, KEYPOINTS, 2), np.float32)
    for index in trange(count, desc="Drawing masks", disable=None):
        mask, pixels = training_mask(rng, KEYPOINTS)
        patch = patch_of(mask > 0)
        densities[index, 0], keypoints[index] = patch.density, patch.from_pixels(pixels)
    return torch.from_numpy(densities), torch.from_numpy(keypoints)
