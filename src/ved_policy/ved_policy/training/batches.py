"""Training batches. Each follows from the seed and its number alone, so a run resumes exactly."""

from dataclasses import dataclass

import numpy as np

from ved_core.poses import transform
from ved_core.rig import Rig
from ved_core.seeds import Stream, generator
from ved_perception.canonicalize import append_cer, model_from_base
from ved_policy.network.actions import action_size, encode_actions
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


class Batches:
    def __init__(self, demonstrations: list[Demonstration], rig: Rig, recipe: Recipe) -> None:
        self._demos, self._recipe = demonstrations, recipe
        # The last frame is never an observation, since no action follows it.
        self._steps = [
            (n, t) for n, demo in enumerate(demonstrations) for t in range(len(demo) - 1)
        ]
        config = recipe.decorrelation
        self._decorrelators = [Decorrelator(demo, rig, config) for demo in demonstrations if config]

    def __getitem__(self, number: int) -> Batch:
        recipe, size = self._recipe, self._recipe.schedule.batch_size
        rng = generator(Stream.TRAINING, recipe.seed, number)
        chosen = rng.integers(len(self._steps), size=size).tolist()
        samples = [self.sample(*self._steps[index], rng) for index in chosen]
        poses, widths = np.array([s.poses for s in samples]), np.array([s.widths for s in samples])
        config = recipe.network.actions
        return Batch(
            clouds=prepare([s.cloud for s in samples], recipe.cloud.voxel_size, recipe.network),
            actions=encode_actions(poses, widths, config),
            noise=rng.standard_normal((size, config.horizon, action_size(config)), np.float32),
            levels=rng.random(size, np.float32),
        )

    def sample(self, episode: int, step: int, rng: np.random.Generator) -> Sample:
        demo, recipe = self._demos[episode], self._recipe
        horizon = recipe.network.actions.horizon
        ahead = np.minimum(step + 1 + np.arange(horizon), len(demo) - 1)
        scene, pose = demo.scene(step), demo.poses[step]
        poses, widths = demo.poses[ahead], demo.commands[ahead]

        if (
            recipe.decorrelation
            and self._decorrelators[episode].is_eligible(step)
            and rng.random() < recipe.decorrelation.probability
            and (detour := self._decorrelators[episode].detour(step, rng))
        ):
            scene, pose = detour.scene, detour.pose
            poses = np.concatenate([detour.recovery, poses])[:horizon]
            held = np.full(len(detour.recovery), demo.commands[step])
            widths = np.concatenate([held, widths])[:horizon]

        if rng.random() < recipe.jitter.color_probability:
            scene[:, 3:] = jitter_colors(scene[:, 3:], rng)
        to_model = model_from_base(recipe.cloud, demo.base_from_camera[step])
        centroid = transform(to_model, np.ones((1, len(scene)), np.float32) @ scene / len(scene))
        moved = (
            random_motion(centroid[0, :3], recipe.jitter, recipe.cloud.voxel_size, rng) @ to_model
        )
        cloud = transform(moved, scene)
        if recipe.cloud.embodiment.has_cer:
            cloud = append_cer(cloud, moved @ pose, demo.widths[step], recipe.cloud)
        return Sample(cloud, moved @ poses, widths)
