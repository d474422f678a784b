"""Temporal ensembling: one target from all the chunks that cover a moment."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from ved_core.chunks import STEP, ActionChunk, Ensemble
from ved_core.motion import interpolate
from ved_core.poses import make_pose

# What a chunk's weight is multiplied by for each control step of its age.
_DECAY = {"mean": 1.0, "act": np.exp(-0.01), "hato": 0.5}


def ensemble_target(
    chunks: Sequence[ActionChunk], time: float, ensemble: Ensemble
) -> tuple[np.ndarray, float]:
    """Return the pose and width for `time`, from chunks that run from oldest to newest."""
    if ensemble in ("newest", "oldest") or len(chunks) == 1:
        return _target_at(chunks[0 if ensemble == "oldest" else -1], time)
    poses, widths = map(np.array, zip(*(_target_at(chunk, time) for chunk in chunks), strict=True))
    weights = _DECAY[ensemble] ** np.array([(chunks[-1].stamp - c.stamp) / STEP for c in chunks])
    weights /= weights.sum()
    # The mean of rotations' numbers is no rotation. This one is the nearest to them all.
    rotation = Rotation.from_matrix(poses[:, :3, :3]).mean(weights)
    return make_pose(weights @ poses[:, :3, 3], rotation.as_matrix()), float(weights @ widths)


def _target_at(chunk: ActionChunk, time: float) -> tuple[np.ndarray, float]:
    position = float(np.interp(time, chunk.times, np.arange(len(chunk))))
    before, after = int(position), int(np.ceil(position))
    pose = interpolate(chunk.poses[before], chunk.poses[after], position - before)
    return pose, float(np.interp(time, chunk.times, chunk.widths))
