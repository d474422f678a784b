"""Full-size RISE on a GPU: inference beside the same machine's CPU, and training's throughput."""

import os
import time
from copy import deepcopy
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from benchmarks.inputs import HD, SEED, plate_scene
from benchmarks.timing import fastest
from ved_core.episode_folders import find_episodes
from ved_core.errors import VedError
from ved_core.rig import load_rig
from ved_experiments.collect import collect
from ved_perception.canonicalize import Canonicalizer
from ved_policy.network.model import Network
from ved_policy.policy import Policy
from ved_policy.rise.constants import RiseConstants
from ved_policy.training.recipe import make_recipe
from ved_policy.training.trainer import train

DEMONSTRATIONS = 16
# The first run fills the cache. The difference between the others leaves out starting and saving.
STEPS = (1, 13, 49)


def run() -> dict[str, Any]:
    if not torch.cuda.is_available():
        raise VedError("There is no GPU.")
    card = torch.cuda.get_device_name()
    return {"gpu": card, "inference": _inference(), "training": _training(), "ratios": {}}


def _inference() -> dict[str, Any]:
    """From a cloud to a chunk, with seeded random weights."""
    torch.manual_seed(0)
    constants = RiseConstants()
    card, network = constants.card(), Network(constants.network())
    cloud = Canonicalizer(card.cloud, load_rig())(plate_scene(HD))
    result: dict[str, Any] = {"voxels": len(cloud)}
    for mode, fast in (("exact", False), ("fast", True)):
        jobs = {
            name: partial(Policy(card, deepcopy(network), fast=fast, device=name).predict, cloud)
            for name in ("cpu", "cuda")
        }
        offsets = (jobs["cpu"]().poses - jobs["cuda"]().poses)[:, :3, 3]
        apart = round(1000 * float(np.linalg.norm(offsets, axis=1).max()), 4)
        result[mode] = {"milliseconds": fastest(jobs, 10), "millimetres_apart": apart}
    return result


def _training() -> dict[str, float]:
    rig, seconds = load_rig(), []
    with TemporaryDirectory() as name:
        os.environ["XDG_CACHE_HOME"], folder = name, Path(name)
        collect("rotate_plate", rig, DEMONSTRATIONS, folder / "demos", seed=SEED)
        for steps in STEPS:
            recipe, began = make_recipe("rise", rig, steps=steps), time.perf_counter()
            train(find_episodes(folder / "demos"), recipe, folder / f"model_{steps}")
            seconds.append(time.perf_counter() - began)
    samples = recipe.schedule.batch_size * (STEPS[2] - STEPS[1])
    return {
        "samples_per_second": round(samples / (seconds[2] - seconds[1])),
        "gpu_gigabytes": round(torch.cuda.max_memory_allocated() / 1e9, 1),
    }
