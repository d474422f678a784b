"""From canonical clouds to the network's voxels and features."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from ved_core.cloud_config import CloudConfig
from ved_perception.voxels import voxelize
from ved_policy.network.config import NetworkConfig
from ved_policy.sparse.maps import SparseBatch, make_batch

# Positions stay in metres. Colour is normalised as for ImageNet.
_MEAN = np.array([0, 0, 0, 0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([1, 1, 1, 0.229, 0.224, 0.225], np.float32)


def prepare(
    clouds: Sequence[np.ndarray], config: CloudConfig, network: NetworkConfig
) -> SparseBatch:
    """Return the encoder's input for (N, 6) clouds in the model's frame."""
    return make_batch(*quantize(clouds, config), len(network.encoder.blocks))


def quantize(
    clouds: Sequence[np.ndarray], config: CloudConfig
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return each cloud's (N, 3) cells and (N, 6) features."""
    size = config.voxel_size
    if config.grid == "rise":
        cells = [np.trunc(cloud[:, :3] / np.float32(size)) for cloud in clouds]
    else:
        clouds = [voxelize(cloud, size) for cloud in clouds]
        cells = [np.floor(cloud[:, :3] * np.float32(1 / size)) for cloud in clouds]
    return cells, [_features(cloud) for cloud in clouds]


@njit(cache=True, nogil=True)
def _features(cloud: np.ndarray) -> np.ndarray:
    # NumPy is slow at broadcasting along an axis this short.
    features = np.empty(cloud.shape, np.float32)
    for i in range(len(cloud)):
        for j in range(6):
            features[i, j] = (cloud[i, j] - _MEAN[j]) / _DEVIATION[j]
    return features
