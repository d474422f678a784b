"""The SDK's two images as a Frame: undistorted, aligned, in millimetres, on the host's clock."""

from collections import deque
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from scipy.interpolate import RectBivariateSpline

from ved_core.errors import DataError
from ved_core.frames import Frame, Intrinsics
from ved_core.lens import Lens
from ved_core.poses import make_pose
from ved_perception.realsense.align import align_depth
from ved_perception.realsense.devices import rs

# A stamp that claims the host's clock is believed if it is no older than this.
MAX_LATENCY = 1.0
_TO_RGB = {"bgr8": cv2.COLOR_BGR2RGB, "rgba8": cv2.COLOR_RGBA2RGB, "bgra8": cv2.COLOR_BGRA2RGB}


def frame_of(color: Any, depth: Any, extrinsics: Any, stamp: float) -> Frame:
    """Everything is read from the images, since the pipeline may have restarted by itself."""
    layout, pixels = color.profile.format().name, np.asarray(color.get_data())
    if layout != "rgb8" and layout not in _TO_RGB:
        raise DataError(f"Colour must be rgb8, {', '.join(_TO_RGB)}; the stream is {layout}.")
    # The arrays are views on a small pool of frames.
    rgb = pixels.copy() if layout == "rgb8" else cv2.cvtColor(pixels, _TO_RGB[layout])
    if not (scale := depth.as_depth_frame().get_units()) > 0:
        raise DataError(f"The camera reports a depth scale of {scale}.")
    (camera, lens), (depth_camera, depth_lens) = _optics(color), _optics(depth)
    counts = np.array(depth.get_data(), np.uint16)
    counts = depth_lens.depth(counts) if depth_lens else counts
    # The SDK lists a rotation column by column.
    pose = make_pose(extrinsics.translation, np.reshape(extrinsics.rotation, (3, 3)).T)
    depth_mm = align_depth(counts, scale, depth_camera, camera, pose)
    return Frame(stamp, lens.color(rgb) if lens else rgb, depth_mm, camera)


def describe(color: Any, depth: Any) -> str:
    """Return what conversion takes away, for the record."""
    own = color.profile.as_video_stream_profile().intrinsics
    return (
        f"{own.width}x{own.height} at {color.profile.fps()} Hz, "
        f"depth scale {depth.as_depth_frame().get_units():.6g} m, "
        f"distortion {own.model.name} {[round(c, 6) for c in own.coeffs]}, "
        f"timestamps in {color.frame_timestamp_domain.name}"
    )


def _optics(image: Any) -> tuple[Intrinsics, Lens | None]:
    own = image.profile.as_video_stream_profile().intrinsics
    camera = Intrinsics(own.width, own.height, own.fx, own.fy, own.ppx, own.ppy)
    return camera, _lens(camera, own.model, tuple(own.coeffs))


@lru_cache(maxsize=2)
def _lens(camera: Intrinsics, model: Any, coefficients: tuple[float, ...]) -> Lens | None:
    """Sample the SDK's own projection, since its models are not OpenCV's."""
    if not any(coefficients):
        return None
    own = rs.intrinsics()
    own.width, own.height, own.model, own.coeffs = camera.width, camera.height, model, coefficients
    own.fx, own.fy, own.ppx, own.ppy = camera.pinhole
    rows = (np.arange(camera.height) - camera.cy) / camera.fy
    columns = (np.arange(camera.width) - camera.cx) / camera.fx
    ys, xs = (np.linspace(rays[0], rays[-1], 33) for rays in (rows, columns))
    grid = np.array([[rs.rs2_project_point_to_pixel(own, [x, y, 1]) for x in xs] for y in ys])
    maps = [RectBivariateSpline(ys, xs, grid[..., axis])(rows, columns) for axis in range(2)]
    return Lens(*np.array(maps, np.float32))


class HostClock:
    """Puts a camera's stamps, in whichever of its three domains, on the host's clock."""

    def __init__(self) -> None:
        # Few enough that the two clocks do not drift apart within them.
        self._delays: deque[float] = deque(maxlen=300)

    def stamp(self, taken: float, domain: str, arrived: float) -> float:
        delay = arrived - taken
        if domain != "hardware_clock" and 0 <= delay <= MAX_LATENCY:
            return taken
        # The quickest recent frame gives the offset. A leap means that a clock wrapped or was set.
        if self._delays and delay - min(self._delays) > MAX_LATENCY:
            self._delays.clear()
        self._delays.append(delay)
        return taken + min(self._delays)
