"""Training batches.

Each sample follows from the seed and its number alone. So a run resumes exactly, and sees the same
data on any number of ranks.
"""

from dataclasses import dataclass

import numpy as np

from ved_core.poses import make_pose, transform
from ved_core.rig import Rig
from ved_core.seeds import Stream, generator
from ved_perception.canonicalize import append_cer, model_from_base
from ved_policy.network.actions import encode_actions
from ved_policy.network.inputs import prepare
from ved_policy.sparse.maps import SparseBatch
from ved_policy.training.decorrelation import Decorrelator
from ved_policy.training.demonstrations import Demonstration
from ved_policy.training.jitter import jitter_colors, random_motion
from ved_policy.training.recipe import Recipe


@dataclass(frozen=True)
class Sample:
    """An (N, 6) cloud and the poses and widths that follow it, in the model's frame."""

    cloud: np.ndarray
    poses: np.ndarray
    widths: np.ndarray


@dataclass(frozen=True)
class Batch:
    """
    Attributes:
        actions: (B, horizon, size), and `noise` is Gaussian of the same shape.
        levels: (B,) uniform in 0..1, from which a head takes how much noise to add.
    """

    clouds: SparseBatch
    actions: np.ndarray
    noise: np.ndarray
    levels: np.ndarray

    @property
    def inputs(self) -> SparseBatch:
        return self.clouds


class Batches:
    def __init__(
        self,
        demonstrations: list[Demonstration],
        rig: Rig,
        recipe: Recipe,
        rank: int = 0,
        ranks: int = 1,
    ) -> None:
        self._rank, self._ranks = rank, ranks
        self._demos, self.recipe = demonstrations, recipe
        # The last frame is never an observation, since no action follows it.
        self.steps = [(n, t) for n, demo in enumerate(demonstrations) for t in range(len(demo) - 1)]
        config = recipe.decorrelation
        self._decorrelators = [Decorrelator(demo, rig, config) for demo in demonstrations if config]

    def __getitem__(self, number: int) -> Batch:
        """Return this rank's part of a batch."""
        recipe, size = self.recipe, self.recipe.schedule.batch_size
        indices = range(number * size + self._rank, (number + 1) * size, self._ranks)
        rngs = [generator(Stream.TRAINING, recipe.seed, index) for index in indices]
        samples = [
            self.sample(*self.steps[int(rng.integers(len(self.steps)))], rng) for rng in rngs
        ]
        poses, widths = np.array([s.poses for s in samples]), np.array([s.widths for s in samples])
        actions = encode_actions(poses, widths, recipe.network.actions)
        return Batch(
            clouds=prepare([sample.cloud for sample in samples], recipe.cloud, recipe.network),
            actions=actions,
            noise=np.array([rng.standard_normal(actions.shape[1:], np.float32) for rng in rngs]),
            levels=np.array([rng.random(dtype=np.float32) for rng in rngs], np.float32),
        )

    def sample(self, episode: int, step: int, rng: np.random.Generator) -> Sample:
        demo, recipe = self._demos[episode], self.recipe
        horizon = recipe.network.actions.horizon
        ahead = np.minimum(step + 1 + np.arange(horizon), len(demo) - 1)
        scene, pose, width = demo.scene(step), demo.poses[step], demo.widths[step]
        poses, widths = demo.poses[ahead], demo.commands[ahead]

        if (
            recipe.decorrelation
            and self._decorrelators[episode].is_eligible(step)
            and rng.random() < recipe.decorrelation.probability
            and (detour := self._decorrelators[episode].detour(step, rng))
        ):
            scene, pose, width = detour.scene, detour.pose, detour.width
            poses = np.concatenate([detour.recovery, poses])[:horizon]
            widths = np.concatenate([detour.commands, widths])[:horizon]

        if rng.random() < recipe.jitter.color_probability:
            scene[:, 3:] = jitter_colors(scene[:, 3:], rng)
        to_model = model_from_base(recipe.cloud, demo.base_from_camera[step])
        centroid = transform(to_model, np.ones((1, len(scene)), np.float32) @ scene / len(scene))
        moved = (
            random_motion(centroid[0, :3], recipe.jitter, recipe.cloud.voxel_size, rng) @ to_model
        )
        cloud = transform(moved, scene)
        # A policy that trusts the calibration drags what it holds by that error at every replan.
        moved = moved @ make_pose((*rng.normal(0, recipe.jitter.calibration, 2), 0))
        if recipe.cloud.embodiment.has_cer:
            cloud = append_cer(cloud, moved @ pose, width, recipe.cloud, moved)
        return Sample(cloud, moved @ poses, widths)
