"""Other people's images, raw or compressed by image_transport, as the graph's own."""

import struct

import cv2
import numpy as np

from ved_core import messages
from ved_core.errors import DataError
from ved_core.messages import Message

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
_PNG = b"\x89PNG"
# compressedDepth starts with its kind, and the two terms that quantise inverse depth.
_DEPTH_HEADER = struct.Struct("<iff")


def plain_image(image: Message, *, depth: bool) -> Message:
    """Return an Image in rgb8, 16UC1 or 32FC1."""
    if image.__msgtype__ == RAW:
        pixels = messages.pixels_of(image)
    else:
        pixels = _decode_depth(image) if depth else _decode_color(image)
    if (pixels.ndim == 2) != depth:
        found = "colour, where depth" if depth else "one channel, where colour"
        raise DataError(f"An image holds {found} is expected. Are the topics the right way round?")
    return messages.image_message(image.header, pixels)


def check_aligned(depth: Message, color_frame: str) -> None:
    """Depth from the other lens may have the right size, and would only misplace every point."""
    if color_frame and depth.header.frame_id not in ("", color_frame):
        raise DataError(
            f"Depth is in '{depth.header.frame_id}' but colour is in '{color_frame}', so it is not "
            "aligned to colour. With realsense-ros, set align_depth.enable:=true."
        )


def _decode_color(image: Message) -> np.ndarray:
    pixels = _decode(image.data, image.format)
    if pixels.ndim == 2 or pixels.dtype != np.uint8:
        raise DataError(f"Colour needs three channels of bytes; an image is '{image.format}'.")
    # The format's end names the order in which the encoder, which assumes BGR, got the channels.
    swapped = "compressed rgb" in image.format
    return pixels[..., :3] if swapped else pixels[..., 2::-1]


def _decode_depth(image: Message) -> np.ndarray:
    data, start = image.data, 0
    if bytes(data[_DEPTH_HEADER.size :][:4]) == _PNG:
        start = _DEPTH_HEADER.size
    values = _decode(data[start:], image.format) if bytes(data[start:][:4]) == _PNG else None
    if values is None or values.dtype != np.uint16:
        raise DataError(
            f"Compressed depth must be a 16-bit PNG; an image is '{image.format}'. "
            "JPEG has lost the depth, and RVL is not read: republish it as raw."
        )
    if not (start and image.format.startswith("32FC1")):
        return values
    _, scale, offset = _DEPTH_HEADER.unpack_from(data)
    metres = np.zeros(values.shape, np.float32)
    return np.divide(scale, values - np.float32(offset), out=metres, where=values > 0)


def _decode(data: np.ndarray, kind: str) -> np.ndarray:
    pixels = cv2.imdecode(data, cv2.IMREAD_UNCHANGED) if len(data) else None
    if pixels is None:
        raise DataError(f"A compressed image ('{kind}') cannot be decoded.")
    return pixels
