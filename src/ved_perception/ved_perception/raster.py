"""A z-buffer for robot masks and the simulated camera."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ved_core.frames import Intrinsics
from ved_robot.mesh import Mesh

# A triangle with a corner nearer than this is not drawn.
NEAR = 0.02


@dataclass(frozen=True)
class Raster:
    """
    Attributes:
        nearness: (H, W) one over depth, and zero where nothing was drawn.
        faces: (H, W) the face at each pixel. It means nothing where `nearness` is zero.
        vertices: (V, 3) in the optical frame.
    """

    nearness: np.ndarray
    faces: np.ndarray
    vertices: np.ndarray


def rasterize(mesh: Mesh, camera_from_parts: np.ndarray, camera: Intrinsics) -> Raster:
    nearness = np.zeros((camera.height, camera.width), np.float32)
    faces = np.empty(nearness.shape, np.int32)
    vertices, pixels = _project(mesh.vertices, mesh.parts, camera_from_parts, camera.pinhole)
    _draw(pixels, mesh.faces, nearness, faces)
    return Raster(nearness, faces, vertices)


@njit(cache=True, nogil=True, error_model="numpy")
def _project(
    vertices: np.ndarray,
    parts: np.ndarray,
    poses: np.ndarray,
    pinhole: tuple[float, float, float, float],
) -> tuple[np.ndarray, np.ndarray]:
    """Return the vertices in the optical frame, and as column, row and nearness."""
    fx, fy, cx, cy = pinhole
    moved, pixels = np.empty_like(vertices), np.empty_like(vertices)
    for i in range(len(vertices)):
        x, y, z, part = vertices[i, 0], vertices[i, 1], vertices[i, 2], parts[i]
        for row in range(3):
            moved[i, row] = (
                poses[part, row, 0] * x
                + poses[part, row, 1] * y
                + poses[part, row, 2] * z
                + poses[part, row, 3]
            )
        nearness = 1 / moved[i, 2] if moved[i, 2] > NEAR else 0.0
        pixels[i, 0] = fx * moved[i, 0] * nearness + cx
        pixels[i, 1] = fy * moved[i, 1] * nearness + cy
        pixels[i, 2] = nearness
    return moved, pixels


@njit(cache=True, nogil=True, error_model="numpy")
def _draw(pixels: np.ndarray, faces: np.ndarray, nearness: np.ndarray, ids: np.ndarray) -> None:
    """Fill each triangle row by row, since a robot's tubes are made of long slivers."""
    height, width = nearness.shape
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        if pixels[a, 1] > pixels[b, 1]:
            a, b = b, a
        if pixels[b, 1] > pixels[c, 1]:
            b, c = c, b
        if pixels[a, 1] > pixels[b, 1]:
            a, b = b, a
        ua, va, na = pixels[a, 0], pixels[a, 1], pixels[a, 2]
        ub, vb, nb = pixels[b, 0], pixels[b, 1], pixels[b, 2]
        uc, vc, nc = pixels[c, 0], pixels[c, 1], pixels[c, 2]
        top, bottom = max(0, int(np.ceil(va))), min(height, int(np.ceil(vc)))
        area = (ub - ua) * (vc - va) - (uc - ua) * (vb - va)
        if top >= bottom or area == 0 or min(na, nb, nc) == 0:
            continue
        per_column = ((nb - na) * (vc - va) - (nc - na) * (vb - va)) / area
        per_row = ((nc - na) * (ub - ua) - (nb - na) * (uc - ua)) / area
        ac, ab, bc = (uc - ua) / (vc - va), (ub - ua) / (vb - va), (uc - ub) / (vc - vb)
        for v in range(top, bottom):
            one = ua + (v - va) * ac
            other = ua + (v - va) * ab if v < vb else ub + (v - vb) * bc
            left = max(0, int(np.ceil(min(one, other))))
            right = min(width, int(np.ceil(max(one, other))))
            at_zero = na + (v - va) * per_row - ua * per_column
            for u in range(left, right):
                value = np.float32(at_zero + u * per_column)
                if value > nearness[v, u]:
                    nearness[v, u], ids[v, u] = value, face
