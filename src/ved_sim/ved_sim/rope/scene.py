"""The rope cell's camera."""

from functools import lru_cache

import numpy as np

from ved_core.frames import Frame, Intrinsics
from ved_core.rope import RopeState
from ved_core.rope_rig import RopeRig
from ved_sim.camera import Camera, Imperfection
from ved_sim.rope.world import RopeWorld

# A RealSense L515's colour camera at 960x540.
INTRINSICS = Intrinsics(960, 540, 680.0, 680.0, 479.5, 269.5)
# Half the error that `ved calibrate` is held to, as one deviation on each axis.
IMPERFECTION = Imperfection(position_error=0.001, angle_error=np.radians(0.1), color_noise=3)

_world = lru_cache(maxsize=1)(RopeWorld)


def render_scene(
    rig: RopeRig, state: RopeState, rng: np.random.Generator, intrinsics: Intrinsics = INTRINSICS
) -> Frame:
    """Return a frame of a scene with the arms at home, from a camera with exact calibration."""
    world = _world(rig)
    world.lay_out(state, 0.0)
    calibrated = Imperfection(position_error=0, angle_error=0, color_noise=IMPERFECTION.color_noise)
    return Camera(world, rng, calibrated, intrinsics).capture(rng)
