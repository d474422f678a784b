"""MinkowskiEngine as another back end of the encoder. It shares the encoder's own weights."""

import collections
import collections.abc
from importlib import import_module
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ved_core.errors import ConfigError
from ved_policy.network.encoder import Encoding, SparseEncoder
from ved_policy.sparse.maps import SparseBatch, coordinates_of


def import_minkowski() -> Any:
    # Version 0.5.4 imports this name from where Python no longer has it.
    vars(collections).setdefault("Sequence", collections.abc.Sequence)
    try:
        return import_module("MinkowskiEngine")
    except ImportError as error:
        raise ConfigError(
            f"The minkowski back end needs MinkowskiEngine ({error}). It has no wheels; "
            "docs/rise.md says how to build it. The default back end gives the same results."
        ) from None


class MinkowskiEncoder:
    def __init__(self, encoder: SparseEncoder) -> None:
        self._engine, self._encoder = import_minkowski(), encoder

    def __call__(self, batch: SparseBatch) -> Encoding:
        engine, encoder = self._engine, self._encoder
        x = engine.SparseTensor(
            torch.from_numpy(batch.features),
            torch.from_numpy(coordinates_of(batch.keys)).int(),
            device=encoder.stem.kernel.device,
        )
        relu = engine.MinkowskiReLU()
        voxels = relu(self._convolve(encoder.stem, x, 1))
        x = engine.MinkowskiSumPooling(2, 2, dimension=3)(voxels)
        for block in encoder.blocks:
            hidden = self._convolve(block.second, relu(self._convolve(block.first, x, 2)), 1)
            x = relu(hidden + self._convolve(block.skip, x, 2))
        return Encoding(_in_order(voxels), encoder.final(_in_order(x)))

    def _convolve(self, layer: Any, x: Any, stride: int) -> Any:
        engine, side = self._engine, round(len(layer.kernel) ** (1 / 3))
        # Built with one channel each way, since its own kernel is replaced at once.
        convolution = engine.MinkowskiConvolution(1, 1, side, stride, dimension=3)
        convolution.kernel = layer.kernel
        y = convolution(x)
        return engine.SparseTensor(
            layer.norm(y.F),
            coordinate_map_key=y.coordinate_map_key,
            coordinate_manager=y.coordinate_manager,
        )


def _in_order(x: Any) -> Tensor:
    """Return a sparse tensor's features in the order of ved's keys."""
    cloud, *xyz = x.C.cpu().numpy().T
    features: Tensor = x.F[np.lexsort((*xyz, cloud))]
    return features
