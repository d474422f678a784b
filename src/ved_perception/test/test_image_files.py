import struct
import zlib

import cv2
import numpy as np
import pytest

from ved_core.errors import DataError
from ved_core.frames import Intrinsics
from ved_perception.image_files import read_camera, read_color, read_depth, read_frame, read_mask

MASK = np.array([[0, 1, 1], [0, 0, 1]], np.uint8)
OPAQUE = np.full_like(MASK, 255)


@pytest.mark.parametrize(
    "pixels",
    [
        MASK,
        MASK * 255,
        MASK.astype(np.uint16) * 65535,
        np.dstack([0 * MASK, 0 * MASK, 255 * MASK]),
        np.dstack([255 * MASK] * 3 + [OPAQUE]),
        np.dstack([OPAQUE] * 3 + [255 * MASK]),
    ],
)
def test_a_mask_reads_the_same_however_it_was_saved(pixels, tmp_path):
    cv2.imwrite(str(tmp_path / "mask.png"), pixels)
    np.testing.assert_array_equal(read_mask(tmp_path / "mask.png"), MASK)


@pytest.mark.parametrize(
    "text",
    [
        "height: 2\nwidth: 3\nk: [5, 0, 1, 0, 6, 1.5, 0, 0, 1]\n---\n",
        "height: 2\nwidth: 3\nK: [5e0, 0, 1, 0, 6, 1.5, 0, 0, 1]\n",
        "image_width: 3\nimage_height: 2\ncamera_matrix:\n  data: [5, 0, 1, 0, 6, 1.5, 0, 0, 1]\n",
    ],
)
def test_camera_info_is_read_in_each_of_its_layouts(text, tmp_path):
    (tmp_path / "info.yaml").write_text(text)
    assert read_camera(tmp_path / "info.yaml").intrinsics == Intrinsics(3, 2, 5, 6, 1, 1.5)


@pytest.mark.parametrize(
    ("depth", "cause"),
    [(np.full((2, 3), 800.0), "float depth is in metres"), (MASK, "16-bit millimetres")],
)
def test_depth_in_the_wrong_units_is_refused(depth, cause, tmp_path):
    np.save(tmp_path / "depth.npy", depth)
    with pytest.raises(DataError, match=cause):
        read_depth(tmp_path / "depth.npy")


@pytest.mark.parametrize(
    "pixels",
    [
        np.full((2, 3), 90, np.uint8),
        np.full((2, 3, 4), (90, 90, 90, 255), np.uint8),
        np.full((2, 3, 3), 90 * 257, np.uint16),
    ],
    ids=["grey", "rgba", "16-bit"],
)
def test_colour_reads_the_same_however_it_was_saved(pixels, tmp_path):
    (path := tmp_path / "côté gauche.png").write_bytes(cv2.imencode(".png", pixels)[1])
    np.testing.assert_array_equal(read_color(path), np.full((2, 3, 3), 90, np.uint8), strict=True)


@pytest.mark.parametrize("layout", ["d: {}", "D: {}", "distortion_coefficients:\n  data: {}"])
def test_a_files_lens_is_undone_in_colour_depth_and_masks(layout, tmp_path):
    matrix, coefficients = [300, 0, 160, 0, 300, 120, 0, 0, 1], [-0.3, 0.1, 0, 0, 0]
    text = f"width: 320\nheight: 240\nk: {matrix}"
    if "data" in layout:
        text = f"image_width: 320\nimage_height: 240\ncamera_matrix:\n  data: {matrix}"
    (info := tmp_path / "info.yaml").write_text(f"{text}\n{layout.format(coefficients)}")
    # A ray through the pinhole pixel (295, 210), as OpenCV's model of the lens bends it.
    lens = np.reshape(matrix, (3, 3)) * 1.0, np.array(coefficients)
    seen = cv2.projectPoints(np.array([[0.45, 0.3, 1]]), np.zeros(3), np.zeros(3), *lens)[0][0]
    spot = cv2.circle(np.zeros((240, 320), np.uint8), np.rint(seen[0]).astype(int), 4, 255, -1)
    cv2.imwrite(str(tmp_path / "color.png"), spot)
    cv2.imwrite(str(tmp_path / "depth.png"), spot.astype(np.uint16) * 2)

    camera = read_camera(info)
    frame = read_frame(tmp_path / "color.png", tmp_path / "depth.png", camera)
    for image in (frame.color[..., 0] > 127, frame.depth, camera.undistorted(spot > 0, "")):
        np.testing.assert_allclose(np.argwhere(image).mean(axis=0), (210, 295), atol=1)
    assert np.linalg.norm(seen - (295, 210)) > 10
    np.testing.assert_allclose(camera.lens.distorted(np.array([[295.0, 210]])), seen, atol=0.01)


def test_an_image_past_the_limit_is_refused(tmp_path):
    wide = cv2.imencode(".png", np.zeros((1, 16_385), np.uint8))[1].tobytes()
    header = b"IHDR" + struct.pack(">II", 50_000, 50_000) + wide[24:29]
    vast = wide[:12] + header + struct.pack(">I", zlib.crc32(header)) + wide[33:]
    for data in (wide, vast):
        (tmp_path / "image.png").write_bytes(data)
        with pytest.raises(DataError, match="16384 pixels a side"):
            read_color(tmp_path / "image.png")
