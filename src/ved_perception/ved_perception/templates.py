"""Reads another end effector's shape from a mesh or a file of points."""

from pathlib import Path

import numpy as np
import trimesh

from ved_core.cloud_config import MAX_TEMPLATE_POINTS, TEMPLATE_REACH, Points
from ved_core.errors import ConfigError, DataError
from ved_perception.voxels import voxelize

_MESHES = (".stl", ".obj", ".ply", ".off", ".glb")
_SMALLEST = 0.002


def read_template(path: Path, voxel_size: float) -> Points:
    """Return points half a voxel apart, from a file in metres and in the gripper's frame."""
    vertices, faces = _read(path)
    if not len(vertices) or not np.isfinite(vertices).all():
        raise DataError(f"{path} holds no points, or a value that is not finite.")
    if (reach := np.abs(vertices).max()) > TEMPLATE_REACH:
        raise DataError(
            f"{path} reaches {reach:.4g} m from the gripper's origin, and the limit is "
            f"{TEMPLATE_REACH} m. If it is in millimetres, scale it to metres."
        )
    if (size := np.ptp(vertices, axis=0).max()) < _SMALLEST:
        raise DataError(f"{path} is only {size * 1000:.2g} mm across. Its unit must be the metre.")
    spacing = voxel_size / 2
    if len(faces):
        surface = trimesh.Trimesh(vertices, faces, process=False)
        count = min(int(10 * surface.area / spacing**2) + 1, 50 * MAX_TEMPLATE_POINTS)
        vertices = np.vstack([vertices, trimesh.sample.sample_surface(surface, count, seed=0)[0]])
    points = voxelize(np.pad(vertices, ((0, 0), (0, 3))), spacing)[:, :3].astype(float)
    if len(points) > MAX_TEMPLATE_POINTS:
        raise DataError(
            f"{path} gives {len(points)} points, and a template takes {MAX_TEMPLATE_POINTS}. "
            "Keep only the parts that act on the scene."
        )
    return tuple((x, y, z) for x, y, z in points.round(4).tolist())


def _read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return (N, 3) vertices and (F, 3) faces, of which a cloud has none."""
    suffix, no_faces = path.suffix.lower(), np.empty((0, 3), int)
    if suffix not in (".npy", *_MESHES):
        raise ConfigError(f"A template is a .npy, {', '.join(_MESHES)} file; got {path.name}.")
    with path.open("rb") as file:
        try:
            if suffix == ".npy":
                vertices, faces = np.load(file).astype(float), no_faces
            else:
                shape = trimesh.load_scene(file, suffix[1:], skip_materials=True).to_geometry()
                vertices = np.array(getattr(shape, "vertices", no_faces), float)
                faces = np.array(getattr(shape, "faces", no_faces))
        # Each of trimesh's readers fails in its own way.
        except Exception as error:
            raise DataError(f"{path} is not a readable {suffix} file: {error}") from None
    if vertices.ndim != 2 or vertices.shape[1] not in (3, 6):
        raise DataError(f"{path} must hold (N, 3) points, or (N, 6); got {vertices.shape}.")
    if len(faces) and not 0 <= faces.min() <= faces.max() < len(vertices):
        raise DataError(f"{path} has faces whose corners it does not list.")
    return vertices[:, :3], faces
