"""Chunks as the numbers that a head predicts: position, rotation, then width."""

import numpy as np
from torch import Tensor, nn

from ved_core.poses import make_pose
from ved_policy.network.config import ActionConfig

# A gripper must be placed far more finely, relative to its range, than it is turned or opened.
_POSITION_WEIGHT = 5.0
_QUADRATIC_BELOW = 0.01
_UPPER = np.triu_indices(3)
_SYMMETRIC = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])


def action_size(config: ActionConfig) -> int:
    return 10 if config.rotation == "rows" else 13


def encode_actions(poses: np.ndarray, widths: np.ndarray, config: ActionConfig) -> np.ndarray:
    """Return (..., size) from (..., 4, 4) poses and their widths."""
    low, high = np.array(config.box.low), np.array(config.box.high)
    if config.rotation == "rows":
        rotation = [poses[..., 0, :3], poses[..., 1, :3]]
    else:
        x = poses[..., :3, 0]
        rotation = [poses[..., :3, 2], x[..., _UPPER[0]] * x[..., _UPPER[1]]]
    position = 2 * (poses[..., :3, 3] - low) / (high - low) - 1
    width = 2 * widths[..., None] / config.max_width - 1
    return np.concatenate([position, *rotation, width], axis=-1, dtype=np.float32)


def decode_actions(values: np.ndarray, config: ActionConfig) -> tuple[np.ndarray, np.ndarray]:
    """Return (N, 4, 4) poses and (N,) widths from (N, size)."""
    values = values.astype(float)
    low, high = np.array(config.box.low), np.array(config.box.high)
    first = _unit(values[:, 3:6])
    if config.rotation == "rows":
        second = _unit(_across(values[:, 6:9], first))
        rotations = np.stack([first, second, np.cross(first, second)], axis=1)
    else:
        # The direction across z along which the predicted outer product is largest.
        along = first[:, :, None] * first[:, None, :]
        plane = np.eye(3) - along
        x = np.linalg.eigh(plane @ values[:, 6 + _SYMMETRIC] @ plane - 100 * along)[1][..., -1]
        rotations = np.stack([x, np.cross(first, x), first], axis=2)
    positions = low + (values[:, :3] + 1) / 2 * (high - low)
    return make_pose(positions, rotations), np.clip(
        (values[:, -1] + 1) / 2, 0, 1
    ) * config.max_width


def action_loss(predicted: Tensor, actions: Tensor) -> Tensor:
    """Return a smooth L1 loss, which follows the commonest action where demonstrations differ."""
    error = nn.functional.smooth_l1_loss(
        predicted, actions, reduction="none", beta=_QUADRATIC_BELOW
    )
    return (_POSITION_WEIGHT * error[..., :3].sum() + error[..., 3:].sum()) / error.numel()


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _across(vectors: np.ndarray, units: np.ndarray) -> np.ndarray:
    return np.asarray(vectors - units * (vectors * units).sum(axis=1, keepdims=True))
