"""Writes a cloud for viewers and for NumPy."""

from pathlib import Path

import numpy as np

from ved_core.errors import ConfigError
from ved_core.files import whole


def write_cloud(path: Path, points: np.ndarray) -> None:
    """Write (N, 6) points, as they are to a .npy, or with 8-bit colour to a .ply."""
    if path.suffix not in (".npy", ".ply"):
        raise ConfigError(f"A cloud is written as .ply or .npy; got {path.name}.")
    with whole(path) as draft:
        if path.suffix == ".npy":
            np.save(draft, points)
        else:
            import trimesh

            colors = np.rint(points[:, 3:] * 255).astype(np.uint8)
            trimesh.PointCloud(points[:, :3], colors).export(draft)
