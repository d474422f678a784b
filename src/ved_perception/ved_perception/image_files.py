"""Reads a frame from the files that people save one as."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ved_core.config import read_yaml
from ved_core.errors import DataError
from ved_core.frames import Frame, Intrinsics
from ved_core.lens import Lens, ros_lens

# No depth camera sees this far, so float depth with a greater median is not in metres.
MAX_MEDIAN_DEPTH = 20.0
# A photograph of a rope may be larger than any camera's frame.
MAX_FILE_SIDE_PX = 16_384


@dataclass(frozen=True)
class CameraFile:
    """`lens` is None if it does not distort."""

    intrinsics: Intrinsics
    lens: Lens | None

    def undistorted(self, image: np.ndarray, name: object) -> np.ndarray:
        """Return a colour image or a mask as a pinhole camera would see it."""
        self.intrinsics.check_size(image, name)
        if self.lens is None:
            return image
        return self.lens.mask(image) if image.dtype == bool else self.lens.color(image)


def read_frame(color: Path, depth: Path, camera: CameraFile) -> Frame:
    """Return the frame, undistorted."""
    frame = Frame(0.0, read_color(color), read_depth(depth), camera.intrinsics)
    return camera.lens.undistort(frame) if camera.lens else frame


def read_color(path: Path) -> np.ndarray:
    bgr = _read_image(path, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def read_depth(path: Path) -> np.ndarray:
    """Return 16-bit millimetres or float metres, from an image or a .npy file."""
    depth = _read_pixels(path).squeeze()
    if depth.ndim != 2 or not (depth.dtype.kind == "f" or depth.dtype == np.uint16):
        raise DataError(
            f"{path} holds {depth.shape} {depth.dtype}; depth must be one channel of "
            "16-bit millimetres or float metres."
        )
    if depth.dtype.kind == "f":
        readings = depth[np.isfinite(depth) & (depth > 0)]
        if len(readings) and (median := np.median(readings)) > MAX_MEDIAN_DEPTH:
            raise DataError(
                f"{path} has a median depth of {median:.0f}, but float depth is in metres. "
                "Divide millimetres by 1000, or save them as uint16."
            )
        depth = depth.astype(np.float32)
    return np.ascontiguousarray(depth)


def read_mask(path: Path) -> np.ndarray:
    """Return (H, W), true where a mask of 0 and 1, or of black and white, is set."""
    pixels = np.atleast_3d(_read_pixels(path).squeeze())
    if pixels.shape[2] == 4 and np.ptp(pixels[..., 3]) > 0:
        values = pixels[..., 3]
    else:
        values = pixels[..., :3].max(axis=2)
    return np.ascontiguousarray(values > values.max() / 2)


def read_camera(path: Path) -> CameraFile:
    """Read a dumped CameraInfo message, or the file that camera_calibration writes."""
    info = read_yaml(path)
    try:
        if "camera_matrix" in info:
            width, height = info["image_width"], info["image_height"]
            matrix = info["camera_matrix"]["data"]
            distortion = info.get("distortion_coefficients", {}).get("data")
        else:
            width, height, matrix = info["width"], info["height"], info.get("k") or info["K"]
            distortion = info.get("d") or info.get("D")
        (fx, _, cx), (_, fy, cy), _ = np.array(matrix, float).reshape(3, 3).tolist()
        camera = Intrinsics(int(width), int(height), fx, fy, cx, cy)
        model = str(info.get("distortion_model") or "plumb_bob")
        return CameraFile(camera, ros_lens(camera, model, tuple(map(float, distortion or ()))))
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise DataError(
            f"{path} is not camera info. It needs width, height and the nine numbers of k, or "
            "image_width, image_height and camera_matrix."
        ) from None


def _read_pixels(path: Path) -> np.ndarray:
    if path.suffix.lower() != ".npy":
        return _read_image(path, cv2.IMREAD_UNCHANGED)
    try:
        return np.asarray(np.load(path))
    except (ValueError, EOFError) as error:
        raise DataError(f"{path} is not a whole NumPy array: {error}") from None


def _read_image(path: Path, flags: int) -> np.ndarray:
    data = np.fromfile(path, np.uint8)
    too_large = DataError(
        f"{path} is too large: an image may have {MAX_FILE_SIDE_PX} pixels a side."
    )
    try:
        image = cv2.imdecode(data, flags) if len(data) else None
    except cv2.error:
        # OpenCV refuses a billion pixels as soon as it has read the header.
        raise too_large from None
    if image is None:
        raise DataError(f"{path} is not an image, or is truncated.")
    if max(image.shape[:2]) > MAX_FILE_SIDE_PX:
        raise too_large
    return image
