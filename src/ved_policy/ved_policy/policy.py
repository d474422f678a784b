"""A trained model, from a cloud to a chunk."""

from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch

from ved_core.chunks import ActionChunk
from ved_core.errors import ConfigError, DataError
from ved_core.frames import MAX_POINTS
from ved_core.model_file import ModelCard, read_card
from ved_core.poses import invert, is_rigid
from ved_core.rig import Rig
from ved_core.seeds import Stream, frame_generator
from ved_perception.canonicalize import kept_region, model_from_base
from ved_perception.table import levelled
from ved_perception.voxels import color_range, cropped
from ved_policy.baselines.config import refuse_images
from ved_policy.network.actions import decode_actions
from ved_policy.network.config import NetworkConfig
from ved_policy.network.inputs import prepare
from ved_policy.network.minkowski import MinkowskiEncoder
from ved_policy.network.model import Network
from ved_policy.network.recorded import Recorded
from ved_policy.weights import load_weights, save_weights

# The table is fitted to at most this many of a cloud's points.
_TABLE_SAMPLES = 20_000


class Policy:
    """
    Args:
        fast: Sample with fewer steps, which moves the actions a little.
        device: By default CUDA, if there is any and the network is large enough to gain.
        backend: "minkowski" runs the encoder on MinkowskiEngine.
    """

    def __init__(
        self,
        card: ModelCard,
        network: Network,
        *,
        seed: int = 0,
        fast: bool = False,
        device: str | None = None,
        backend: Literal["ved", "minkowski"] = "ved",
    ) -> None:
        on_gpu = network.config.is_large and torch.cuda.is_available()
        self.device = torch.device(device or ("cuda" if on_gpu else "cpu"))
        self.card, self.network = card, network.to(self.device).eval()
        self.seed, self.fast = seed, fast
        self._recorded: dict[bool, Recorded] = {}
        if backend == "minkowski":
            network.encode = MinkowskiEncoder(network.encoder)
        elif backend != "ved":
            raise ConfigError(f"The back ends are 'ved' and 'minkowski'; got '{backend}'.")

    @classmethod
    def load(cls, path: Path, **options: Any) -> Self:
        card = read_card(path)
        refuse_images(card, path)
        network = Network(NetworkConfig.parse(card.network, path))
        load_weights(network, path)
        return cls(card, network, **options)

    def save(self, path: Path) -> None:
        save_weights(self.network, self.card, path)

    def predict(
        self,
        points: np.ndarray,
        *,
        base_from_camera: np.ndarray | None = None,
        noise: np.ndarray | None = None,
        stamp: float = 0.0,
    ) -> ActionChunk:
        """Return the chunk for a cloud, both in the camera's frame.

        Args:
            points: (N, 6) metres, then colour in 0..1, with the robot already replaced as the
                model expects. The model's own crop, table removal and voxels are applied here.
            base_from_camera: (4, 4). By default, the calibration of the model's training rig.
                A model that works in the camera's frame does not need it.
            noise: Where sampling starts, of `network.chunk_shape`. By default it follows from
                the seed and `stamp`.
        """
        cloud, model_from_camera = self._to_model_frame(points, base_from_camera)
        return self._sample(cloud, stamp, noise, invert(model_from_camera))

    def readout(
        self, points: np.ndarray, *, base_from_camera: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the transformer's readout for a cloud as `predict` takes it."""
        return self._readout(self._to_model_frame(points, base_from_camera)[0])[0].cpu().numpy()

    def act(self, cloud: np.ndarray, stamp: float, rig: Rig) -> ActionChunk:
        """Return the base-frame chunk for the cloud that a rig's Canonicalizer gave."""
        to_model = model_from_base(self.card.cloud, rig.camera.base_from_camera.matrix())
        return self._sample(cloud, stamp, None, invert(to_model))

    @torch.inference_mode()
    def _sample(
        self, cloud: np.ndarray, stamp: float, noise: np.ndarray | None, out_from_model: np.ndarray
    ) -> ActionChunk:
        shape, actions = self.network.chunk_shape, self.network.config.actions
        if noise is None:
            noise = frame_generator(Stream.SAMPLING, self.seed, stamp).standard_normal(shape)
        if np.shape(noise) not in (shape, (1, *shape)):
            raise DataError(f"This model's noise has shape {shape}; got {np.shape(noise)}.")
        start = torch.as_tensor(noise, dtype=torch.float32, device=self.device).reshape(1, *shape)
        values = self._head(self._readout(cloud), start)[0].numpy()
        if not np.isfinite(values).all():
            raise DataError("The model gave values that are not finite. Its weights are damaged.")
        poses, widths = decode_actions(values, actions)
        symmetric = actions.rotation == "axes"
        return ActionChunk.after(stamp, out_from_model @ poses, widths, symmetric=symmetric)

    def _head(self, readout: torch.Tensor, start: torch.Tensor) -> torch.Tensor:
        sample = partial(self.network.head.sample, fast=self.fast)
        if not start.is_cuda:
            return sample(readout, start).cpu()
        if self.fast not in self._recorded:
            self._recorded[self.fast] = Recorded(sample, readout, start)
        return self._recorded[self.fast](readout, start)

    @torch.inference_mode()
    def _readout(self, cloud: np.ndarray) -> torch.Tensor:
        batch = prepare([cloud], self.card.cloud, self.network.config)
        return self.network.readout(batch)

    def _to_model_frame(
        self, points: np.ndarray, base_from_camera: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the points that the model looks at, and `model_from_camera`."""
        points, config, rig = _checked(points), self.card.cloud, self.card.rig
        pose, region = np.eye(4), config.crop
        if config.frame == "base" and rig is not None:
            given = (
                rig.camera.base_from_camera.matrix()
                if base_from_camera is None
                else base_from_camera
            )
            pose, region = np.asarray(given, float), kept_region(config, rig.table_height)
            if pose.shape != (4, 4) or not is_rigid(pose):
                raise DataError("base_from_camera must be a finite (4, 4) rigid transform.")
            if config.table_margin is not None:
                sample = points[:: 1 + len(points) // _TABLE_SAMPLES]
                pose, _ = levelled(pose, sample, rig.table_height, config.crop)
        cloud = cropped(points, region, np.ascontiguousarray(pose))
        if not len(cloud):
            raise DataError(
                f"The model's crop {region} in the {config.frame} frame leaves no points. "
                "Check that the points are metres in the camera's frame, and base_from_camera."
            )
        return cloud, pose


def _checked(points: np.ndarray) -> np.ndarray:
    if np.size(points) > 6 * MAX_POINTS:
        raise DataError(f"A cloud may have {MAX_POINTS} points; got {np.shape(points)}.")
    points = np.ascontiguousarray(points, np.float32)
    if points.ndim != 2 or points.shape[1] != 6:
        raise DataError(f"Points are (N, 6): x, y, z, red, green, blue. Got {points.shape}.")
    low, high = color_range(points)
    if np.isnan(low):
        raise DataError("The points hold a value that is not finite (NaN or infinity).")
    if low < -1e-3 or high > 1 + 1e-3:
        raise DataError(f"Colour must be in 0..1; it reaches {low if high <= 1 else high:.3g}.")
    return points
