"""What networks see of a state. Training and planning both call this."""

import numpy as np

from ved_core.rope_rig import RopeRig

# Past this, nearness would be a subnormal number, which makes products very slow.
_FAR = 20


def table_middle(rig: RopeRig) -> np.ndarray:
    return np.add(rig.table.low, rig.table.high) / 2


def left_first(ropes: np.ndarray) -> np.ndarray:
    """Return (..., K, 2) ropes numbered from the end at the smaller x. Either may come first."""
    return np.where(ropes[..., :1, :1] > ropes[..., -1:, :1], ropes[..., ::-1, :], ropes)


def state_features(rig: RopeRig, ropes: np.ndarray, cans: np.ndarray) -> np.ndarray:
    """Return (..., 5K) for ropes among (..., B, 2) cans, for any B and in any order.

    Each keypoint gets the sum of the cans' nearness, and of their directions weighted by it.
    Far cans fade out, so a can layout is no label by which to recognise an episode.
    """
    width = rig.cans.radius + rig.dragging.clearance + rig.dragging.max_drag / 2
    # With the cans on the first axis, the sums below are over whole arrays, which is quicker.
    spread = np.broadcast_to(cans, (*ropes.shape[:-2], *cans.shape[-2:]))
    centres = np.moveaxis(spread, -2, 0)[..., None, :]
    x, y = (((centres[..., i] - ropes[..., i]) / width).astype(np.float32) for i in range(2))
    nearness = 2 * np.exp(-np.minimum(x * x + y * y, _FAR))
    felt = [values.sum(axis=0) for values in (nearness, 2 * nearness * x, 2 * nearness * y)]
    scaled = (ropes - table_middle(rig)) / (rig.rope.length / 3)
    return np.concatenate([scaled[..., 0], scaled[..., 1], *felt], axis=-1, dtype=np.float32)
