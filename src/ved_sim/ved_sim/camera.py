"""A simulated RGB-D camera, with the faults of a real one."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.spatial.transform import Rotation

from ved_core.frames import Frame, Intrinsics
from ved_core.poses import invert, make_pose
from ved_perception.raster import Raster, rasterize
from ved_robot.mesh import Mesh
from ved_sim.world import World

# A RealSense D435's colour camera at 640x480.
INTRINSICS = Intrinsics(640, 480, 615.0, 615.0, 319.5, 239.5)
_BACKGROUND = 200
_LIGHT = np.array([0.3, 0.2, 0.93])
# Neighbouring pixels whose depths differ by more than this lie at an edge.
_EDGE = 0.015
# Colour noise repeats after this many values, which saves drawing a million for each frame.
_GRAINS = 10007


@dataclass(frozen=True)
class Imperfection:
    """Noise and pose errors are one deviation on each axis; the others are shares of pixels."""

    depth_noise: float = 0.002
    holes: float = 0.02
    flying_at_edges: float = 0.5
    position_error: float = 0.003
    angle_error: float = np.radians(0.3)
    color_noise: float = 0.0


class Camera:
    """A camera that sits a little away from where its rig says, by an error drawn from `rng`."""

    def __init__(
        self,
        world: World,
        rng: np.random.Generator,
        imperfection: Imperfection = Imperfection(),
        intrinsics: Intrinsics = INTRINSICS,
    ) -> None:
        self._world, self._imperfection, self._intrinsics = world, imperfection, intrinsics
        turn = Rotation.from_rotvec(rng.normal(0, imperfection.angle_error, 3))
        error = make_pose(rng.normal(0, imperfection.position_error, 3), turn.as_matrix())
        self.base_from_camera = world.rig.camera.base_from_camera.matrix() @ error

    def capture(self, rng: np.random.Generator) -> Frame:
        return self.draw(self._world.mesh, self._world.part_poses(), self._world.time, rng)[0]

    def draw(
        self, mesh: Mesh, base_from_parts: np.ndarray, stamp: float, rng: np.random.Generator
    ) -> tuple[Frame, Raster]:
        """Return a frame of any mesh, and what each of its pixels really shows."""
        faults, camera_from_base = self._imperfection, invert(self.base_from_camera)
        raster = rasterize(mesh, camera_from_base @ base_from_parts, self._intrinsics)
        light = camera_from_base[:3, :3] @ _LIGHT
        shades = _shade(raster.vertices, mesh.faces, mesh.colors, light)
        shape = raster.nearness.shape
        noise = rng.standard_normal(shape, np.float32) * np.float32(faults.depth_noise)
        chances = rng.random(shape, np.float32)
        depth_mm = _measure(raster.nearness, noise, chances, faults.holes, faults.flying_at_edges)
        color = _paint(raster.nearness, raster.faces, shades)
        if faults.color_noise:
            _add_grain(color, (faults.color_noise * rng.standard_normal(_GRAINS)).astype(np.int16))
        return Frame(stamp, color, depth_mm, self._intrinsics), raster


@njit(cache=True, nogil=True)
def _shade(
    vertices: np.ndarray, faces: np.ndarray, colors: np.ndarray, light: np.ndarray
) -> np.ndarray:
    """Return each face's colour under ambient light and one lamp."""
    shades = np.empty((len(faces), 3), np.uint8)
    for face in range(len(faces)):
        a, b, c = vertices[faces[face, 0]], vertices[faces[face, 1]], vertices[faces[face, 2]]
        lit, squared = 0.0, 1e-30
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            normal = (b[j] - a[j]) * (c[k] - a[k]) - (b[k] - a[k]) * (c[j] - a[j])
            lit, squared = lit + normal * light[i], squared + normal**2
        for channel in range(3):
            shades[face, channel] = (
                255 * colors[face, channel] * (0.55 + 0.45 * abs(lit) / squared**0.5)
            )
    return shades


@njit(cache=True, nogil=True)
def _paint(nearness: np.ndarray, faces: np.ndarray, shades: np.ndarray) -> np.ndarray:
    height, width = nearness.shape
    color = np.full((height, width, 3), _BACKGROUND, np.uint8)
    for v in range(height):
        for u in range(width):
            if nearness[v, u] > 0:
                for channel in range(3):
                    color[v, u, channel] = shades[faces[v, u], channel]
    return color


@njit(cache=True, nogil=True)
def _add_grain(color: np.ndarray, grains: np.ndarray) -> None:
    values = color.reshape(-1)
    for start in range(0, len(values), len(grains)):
        part = values[start : start + len(grains)]
        for i in range(len(part)):
            part[i] = min(max(part[i] + grains[i], 0), 255)


@njit(cache=True, nogil=True, error_model="numpy")
def _measure(
    nearness: np.ndarray, noise: np.ndarray, chances: np.ndarray, holes: float, flying: float
) -> np.ndarray:
    """Return depth in millimetres. A flying pixel lands between the two sides of its edge."""
    height, width = nearness.shape
    exact = np.float32(1) / nearness
    depth_mm = np.zeros((height, width), np.uint16)
    for v in range(height):
        for u in range(width):
            z, chance = exact[v, u], chances[v, u] - holes
            if chance < 0 or z == np.inf:
                continue
            for other in (exact[v, min(u + 1, width - 1)], exact[min(v + 1, height - 1), u]):
                if _EDGE < abs(other - z) < np.inf and chance < flying:
                    z += (other - z) * chance / flying
                    break
            depth_mm[v, u] = round(1000 * (z + noise[v, u]))
    return depth_mm
