"""Batches of images. As with clouds, each sample follows from the seed and its number alone."""

from dataclasses import dataclass

import cv2
import numpy as np

from ved_core.poses import make_pose
from ved_core.seeds import Stream, generator
from ved_policy.baselines.images import Footage
from ved_policy.baselines.recipe import BaselineRecipe
from ved_policy.network.actions import encode_actions
from ved_policy.training.jitter import jitter_colors


@dataclass(frozen=True)
class ImageBatch:
    """
    Attributes:
        inputs: (B, L, H, W, 3), a history of frames.
        actions: (B, L, horizon, size), the chunk after each frame.
        noise, levels: (B, horizon, size) Gaussian, and (B,) uniform in 0..1.
    """

    inputs: np.ndarray
    actions: np.ndarray
    noise: np.ndarray
    levels: np.ndarray


class ImageBatches:
    def __init__(
        self, footage: list[Footage], recipe: BaselineRecipe, rank: int = 0, ranks: int = 1
    ) -> None:
        self._footage, self.recipe, self._share = footage, recipe, slice(rank, None, ranks)
        history, spacing = recipe.network.history
        self._offsets = spacing * np.arange(history)
        # Only a history's first frame can be an episode's first, so that one is drawn more often.
        self.steps = [
            (number, max(0, step))
            for number, demo in enumerate(footage)
            for step in range(1 - history, len(demo.poses) - 1)
        ]

    def __getitem__(self, number: int) -> ImageBatch:
        """Return this rank's part of a batch."""
        size = self.recipe.schedule.batch_size
        indices = range(number * size, (number + 1) * size)[self._share]
        rngs = [generator(Stream.TRAINING, self.recipe.seed, index) for index in indices]
        images, poses, widths = map(np.array, zip(*map(self.sample, rngs), strict=True))
        actions = encode_actions(poses, widths, self.recipe.network.actions)
        noise = np.array([rng.standard_normal(actions.shape[2:], np.float32) for rng in rngs])
        return ImageBatch(images, actions, noise, np.array([r.random(1, "f")[0] for r in rngs]))

    def sample(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a history of images, with the poses and widths that follow each."""
        number, first = self.steps[rng.integers(len(self.steps))]
        demo, jitter = self._footage[number], self.recipe.jitter
        last, horizon = len(demo.poses) - 1, self.recipe.network.actions.horizon
        steps = np.minimum(first + self._offsets, last)
        ahead = np.minimum(steps[:, None] + 1 + np.arange(horizon), last)
        images, poses = np.array(demo.images[steps]), np.array(demo.poses[ahead])
        if rng.random() < jitter.shift_probability:
            x, y = rng.uniform(-jitter.shift, jitter.shift, 2)
            images = np.array([shifted(image, demo.pixel_from_table, x, y) for image in images])
            poses = make_pose((x, y, 0)) @ poses
        if rng.random() < jitter.color_probability:
            colors = jitter_colors(images.reshape(-1, 3) / np.float32(255), rng)
            images = (255 * colors).round().astype(np.uint8).reshape(images.shape)
        return images, poses, demo.commands[ahead]


def shifted(image: np.ndarray, pixel_from_table: np.ndarray, x: float, y: float) -> np.ndarray:
    """Return the image with everything moved along the table. That is exact at table height."""
    move = np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])
    warp = pixel_from_table @ move @ np.linalg.inv(pixel_from_table)
    return cv2.warpPerspective(image, warp, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
