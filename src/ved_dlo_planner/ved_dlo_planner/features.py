"""What networks see of a state. Training and planning both call this."""

import numpy as np

from ved_core.rope_rig import RopeRig


def table_middle(rig: RopeRig) -> np.ndarray:
    return np.add(rig.table.low, rig.table.high) / 2


def rope_features(rig: RopeRig, ropes: np.ndarray) -> np.ndarray:
    """Return (..., 2K) for (..., K, 2) ropes, with a spread of about 1."""
    scaled = (ropes - table_middle(rig)) / (rig.rope.length / 3)
    return scaled.reshape(*ropes.shape[:-2], -1).astype(np.float32)


def state_features(rig: RopeRig, ropes: np.ndarray, cans: np.ndarray) -> np.ndarray:
    """Return (..., 5K) for ropes among (..., B, 2) cans, for any B and in any order.

    Each keypoint gets the sum of the cans' nearness, and of their directions weighted by it.
    Far cans fade out, so a can layout is no label by which to recognise an episode.
    """
    width = rig.cans.radius + rig.dragging.clearance + rig.dragging.max_drag / 2
    offsets = ((cans[..., None, :, :] - ropes[..., None, :]) / width).astype(np.float32)
    nearness = 2 * np.exp(-(offsets**2).sum(axis=-1, keepdims=True))
    felt = np.concatenate([nearness, 2 * nearness * offsets], axis=-1).sum(axis=-2)
    return np.concatenate([rope_features(rig, ropes), felt.reshape(*ropes.shape[:-2], -1)], axis=-1)
