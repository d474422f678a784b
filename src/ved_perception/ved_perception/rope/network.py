"""The paper's keypoint detector: a network, trained on rendered masks, regresses ordered keypoints.

The paper gives no architecture, so this one is ours.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

from ved_core.errors import DataError
from ved_core.files import whole
from ved_perception.rope.curves import Centreline, resample
from ved_perception.rope.refinement import refine
from ved_perception.rope.silhouette import HALF, Prior, silhouette
from ved_perception.rope.strands import find_strands
from ved_perception.rope.tracing import finish, single_rope

SHIPPED = Path(__file__).with_name("keypoints.safetensors")
FORMAT_VERSION = "1"
KEYPOINTS, GRID = 16, 32
# Between the two methods' keypoints on average, in widths of the rope.
MAX_DISAGREEMENT = 2.0
_KEY = "ved_rope_keypoints"


@dataclass(frozen=True)
class Patch:
    """A mask turned to its principal axes and scaled to fill -1 to 1, as the network sees it.

    Attributes:
        density: (GRID, GRID), with the same sum however thick the rope is.
        axes: (2, 2), whose rows are the patch's unit vectors in pixels.
    """

    density: np.ndarray
    centre: np.ndarray
    axes: np.ndarray

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(points @ self.axes + self.centre)

    def from_pixels(self, pixels: np.ndarray) -> np.ndarray:
        return np.asarray((pixels - self.centre) @ np.linalg.inv(self.axes))


def patch_of(mask: np.ndarray) -> Patch:
    pixels = np.column_stack(np.divmod(np.flatnonzero(mask), mask.shape[1])[::-1])
    offsets = pixels - pixels.mean(axis=0)
    axes = np.linalg.eigh(offsets.T @ offsets)[1].T[::-1]
    turned = axes @ pixels.T
    low, high = turned.min(axis=1), turned.max(axis=1)
    middle, half_side = (low + high) / 2, (high - low).max() / 2 + 1
    columns, rows = ((turned - middle[:, None]) / half_side + 1) * (GRID / 2)
    counts = np.bincount(rows.astype(int) * GRID + columns.astype(int), minlength=GRID**2)
    density = (counts * (4 * GRID / len(pixels))).astype(np.float32).reshape(GRID, GRID)
    return Patch(density, middle @ axes, half_side * axes)


def make_network() -> nn.Sequential:
    """Maps (B, 1, GRID, GRID) densities to (B, KEYPOINTS, 2), from either end of the rope."""
    layers: list[nn.Module] = []
    for inputs, outputs in ((1, 24), (24, 48), (48, 64)):
        layers += [nn.Conv2d(inputs, outputs, 4, stride=2, padding=1), nn.ReLU()]
    layers += [nn.Flatten(), nn.Linear(64 * (GRID // 8) ** 2, 256), nn.LayerNorm(256), nn.ReLU()]
    layers += [nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(256, 2 * KEYPOINTS), nn.Unflatten(1, (KEYPOINTS, 2)))


def save_network(network: nn.Module, path: Path, training: str) -> None:
    tensors = {name: value.half().contiguous() for name, value in network.state_dict().items()}
    with whole(path) as draft:
        save_file(tensors, draft, {_KEY: FORMAT_VERSION, "training": training})
        draft.chmod(0o644)


def load_network(path: Path) -> nn.Module:
    network = make_network()
    try:
        with safe_open(path, "pt") as file:
            if (version := (file.metadata() or {}).get(_KEY)) is None:
                raise DataError(f"{path} is not a keypoint network of `ved rope train-keypoints`.")
            if version != FORMAT_VERSION:
                raise DataError(
                    f"{path} has format {version}, and this release reads {FORMAT_VERSION}."
                )
            network.load_state_dict({name: file.get_tensor(name) for name in file.offset_keys()})
    except (SafetensorError, OSError, RuntimeError) as error:
        raise DataError(f"{path} is truncated, or is not a keypoint network: {error}") from None
    return network.eval().requires_grad_(False)


class NetworkTracer:
    def __init__(self, weights: Path | None = None) -> None:
        self._network = load_network(weights or SHIPPED)

    def __call__(self, mask: np.ndarray, prior: Prior | None = None) -> Centreline:
        strands = find_strands(silhouette(mask, prior))
        # The network answers with one rope whatever it is shown, so the tracer is its guard.
        traced = resample(single_rope(strands), KEYPOINTS)
        line = refine(self.predict(strands.silhouette.cover > HALF), strands)
        ours = resample(line, KEYPOINTS)
        apart = min(np.linalg.norm(ours - way, axis=1).mean() for way in (traced, traced[::-1]))
        if apart > MAX_DISAGREEMENT * strands.unit:
            raise DataError("The network and the tracer disagree on this rope's order.")
        return finish(strands, line)

    def predict(self, mask: np.ndarray) -> np.ndarray:
        """Return the network's own (KEYPOINTS, 2) pixels, before they are refined."""
        patch = patch_of(mask)
        points = self._network(torch.from_numpy(patch.density)[None, None])
        return patch.to_pixels(points[0].numpy())
