"""Full-size RISE on the CPU, beside a stack of Open3D, MinkowskiEngine, torch and diffusers."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from torch import Tensor

from benchmarks.inputs import HD
from benchmarks.open3d_peer import voxels
from benchmarks.reference import Reference
from benchmarks.timing import fastest
from ved_core.episodes import Episode, EpisodeWriter
from ved_core.frames import Frame, Observation
from ved_core.rig import load_rig
from ved_perception.canonicalize import Canonicalizer
from ved_policy.network.actions import decode_actions
from ved_policy.network.inputs import quantize
from ved_policy.policy import Policy
from ved_policy.rise.checkpoint import import_checkpoint
from ved_policy.rise.constants import BOX, RiseConstants
from ved_policy.sparse.maps import make_batch
from ved_policy.training.batches import Batches
from ved_policy.training.demonstrations import cache_episodes, load_demonstration
from ved_policy.training.recipe import make_recipe
from ved_sim.camera import Camera
from ved_sim.simulation import Simulation, Start

VOXEL, BATCH, ENCODER_VOXELS = 0.005, 8, 30_000
Jobs = dict[str, Callable[[], object]]


def run() -> dict[str, Any]:
    torch.manual_seed(0)
    reference, observations = Reference().eval(), _observations()
    policy = import_checkpoint(reference.state_dict(), RiseConstants().card(), "The reference")
    policy = Policy(policy.card, policy.network, device="cpu")
    canonicalizer = Canonicalizer(policy.card.cloud, load_rig())
    seen, noise = observations[0], torch.randn(1, 20, 10)
    cloud = canonicalizer(seen)

    def ours(fast: bool) -> object:
        policy.fast = fast
        return policy.predict(canonicalizer(seen), noise=noise.numpy())

    def theirs() -> object:
        return _reference_chunk(reference, policy, _open3d_cloud(seen.frame), noise)

    with torch.inference_mode():
        agreement = _agreement(reference, policy, cloud, _open3d_cloud(seen.frame), noise)
        clouds: Jobs = {
            "ved": partial(canonicalizer, seen),
            "open3d": partial(_open3d_cloud, seen.frame),
        }
        chunks: Jobs = {
            "ved": partial(ours, False),
            "fast": partial(ours, True),
            "reference": theirs,
        }
        times = {
            "cloud": fastest(clouds, 20),
            "encoder": fastest(_encoders(reference, policy, cloud), 15),
            "exact": fastest(chunks, 12),
        }
    times["fast"] = {"ved": times["exact"].pop("fast"), "reference": times["exact"]["reference"]}
    with TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        batches = _batches(observations, Path(folder))
        times["loading"] = fastest(_loaders(observations, batches, Path(folder)), 8)
        times["train_step"] = fastest(_train_steps(reference, policy, batches), 3)
    return {
        "voxels": len(cloud),
        "agreement": agreement,
        "milliseconds": times,
        "ratios": {
            key: round(min(t for name, t in row.items() if name != "ved") / row["ved"], 2)
            for key, row in times.items()
        },
    }


def _observations() -> list[Observation]:
    sim, rng, observations = Simulation("rotate_plate", load_rig()), np.random.default_rng(0), []
    for index in range(BATCH + 1):
        sim.reset(0, index, Start.NOVEL, time=1 + index / 10)
        sim.camera = Camera(sim.world, rng, intrinsics=HD)
        observations.append(sim.observe())
    return observations


def _open3d_cloud(frame: Frame) -> np.ndarray:
    return voxels(frame, np.eye(4), BOX, VOXEL, crop_first=False)


def _reference_input(clouds: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
    points = np.concatenate(clouds)
    numbers = np.repeat(np.arange(len(clouds)), [len(cloud) for cloud in clouds])
    coordinates = np.column_stack([numbers, points[:, :3] / VOXEL]).astype(np.int32)
    points[:, 3:] = (points[:, 3:] - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    return torch.from_numpy(coordinates), torch.from_numpy(points)


def _reference_chunk(
    reference: Reference, policy: Policy, cloud: np.ndarray, noise: Tensor
) -> np.ndarray:
    values = reference.sample(reference.readout(*_reference_input([cloud])), noise)
    return decode_actions(values[0].numpy(), policy.network.config.actions)[0]


def _agreement(
    reference: Reference, policy: Policy, ours: np.ndarray, theirs: np.ndarray, noise: Tensor
) -> dict[str, float]:
    """Return how far the chunks are apart. RISE's own result depends on Open3D's hash order."""
    distances, nearest = KDTree(ours[:, :3]).query(theirs[:, :3])
    poses = policy.predict(ours, noise=noise.numpy()).poses

    def millimetres(cloud: np.ndarray) -> float:
        offsets = (_reference_chunk(reference, policy, cloud, noise) - poses)[:, :3, 3]
        return round(1000 * float(np.linalg.norm(offsets, axis=1).max()), 4)

    return {
        "voxels_within_0.01_mm": round(float(np.mean(distances < 1e-5)), 4),
        "same_cloud_mm": millimetres(ours),
        "open3d_cloud_in_our_order_mm": millimetres(theirs[np.argsort(nearest)]),
        "open3d_cloud_in_its_order_mm": millimetres(theirs),
    }


def _encoders(reference: Reference, policy: Policy, cloud: np.ndarray) -> Jobs:
    """Each starts from 30,000 distinct cells, and builds its own kernel maps."""
    first = np.unique(np.trunc(cloud[:, :3] / VOXEL), axis=0, return_index=True)[1]
    cloud = cloud[np.sort(first)[:ENCODER_VOXELS]]
    assert len(cloud) == ENCODER_VOXELS
    network, inputs = policy.network, _reference_input([cloud])
    cells, features = quantize([cloud], policy.card.cloud)
    jobs: Jobs = {
        "ved": lambda: network.encoder(make_batch(cells, features, len(network.encoder.blocks))),
        "minkowski": partial(reference.sparse_encoder.cloud_encoder, *inputs),
    }
    if find_spec("spconv"):
        from benchmarks.spconv_peer import SpconvEncoder

        jobs["spconv"] = partial(SpconvEncoder().eval(), *inputs)
    return jobs


def _batches(observations: list[Observation], folder: Path) -> Batches:
    recipe = make_recipe("rise", rig := load_rig(), "raw", batch_size=BATCH)
    with EpisodeWriter(folder / "episode", rig) as episode:
        for observation in observations:
            episode.write_observation(replace(observation, joints=None))
    (cached,) = cache_episodes([Episode(episode.path)], recipe.cloud)
    return Batches([load_demonstration(cached)], rig, recipe)


def _loaders(observations: list[Observation], batches: Batches, folder: Path) -> Jobs:
    """One worker's batch of augmented samples, up to the cells and features of each."""
    rng = np.random.default_rng(0)
    for step, observation in enumerate(observations):
        cv2.imwrite(str(folder / f"color{step}.png"), observation.frame.color)
        cv2.imwrite(str(folder / f"depth{step}.png"), observation.frame.depth)

    def from_images(step: int) -> np.ndarray:
        files = (str(folder / f"{kind}{step}.png") for kind in ("color", "depth"))
        color, depth = (np.asarray(cv2.imread(file, cv2.IMREAD_UNCHANGED)) for file in files)
        cloud = _open3d_cloud(Frame(0, color, depth, HD))
        turn, centre = Rotation.from_euler("xyz", rng.uniform(-0.5, 0.5, 3)), cloud[:, :3].mean(0)
        cloud[:, :3] = turn.apply(cloud[:, :3] - centre) + centre + rng.uniform(-0.2, 0.2, 3)
        return cloud

    def from_cache() -> object:
        clouds = [batches.sample(0, step, rng).cloud for step in range(BATCH)]
        return quantize(clouds, batches.recipe.cloud)

    return {
        "ved": from_cache,
        "reference": lambda: _reference_input([*map(from_images, range(BATCH))]),
    }


def _train_steps(reference: Reference, policy: Policy, batches: Batches) -> Jobs:
    """Forward and backward on the same clouds. Each builds its own kernel maps."""
    rng = np.random.default_rng(0)
    clouds = [batches.sample(0, step, rng).cloud for step in range(BATCH)]
    actions, noise, levels = *torch.randn(2, BATCH, 20, 10), torch.rand(BATCH)
    network, inputs = policy.network.train(), _reference_input(clouds)
    cells, features = quantize(clouds, policy.card.cloud)
    reference.train()

    def ours() -> None:
        network.zero_grad()
        batch = make_batch(cells, features, len(network.encoder.blocks))
        network(batch, actions, noise, levels).backward()

    def theirs() -> None:
        reference.zero_grad()
        reference.loss(reference.readout(*inputs), actions, noise, (100 * levels).long()).backward()

    return {"ved": ours, "reference": theirs}
