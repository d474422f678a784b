import cv2
import numpy as np
import pytest

from ved_core.errors import DataError
from ved_core.frames import Intrinsics
from ved_perception.image_files import read_depth, read_intrinsics, read_mask

MASK = np.array([[0, 1, 1], [0, 0, 1]], np.uint8)
OPAQUE = np.full_like(MASK, 255)


@pytest.mark.parametrize(
    "pixels",
    [
        MASK,
        MASK * 255,
        MASK * np.uint16(65535),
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
    assert read_intrinsics(tmp_path / "info.yaml") == Intrinsics(3, 2, 5, 6, 1, 1.5)


@pytest.mark.parametrize(
    ("depth", "cause"),
    [(np.full((2, 3), 800.0), "float depth is in metres"), (MASK, "16-bit millimetres")],
)
def test_depth_in_the_wrong_units_is_refused(depth, cause, tmp_path):
    np.save(tmp_path / "depth.npy", depth)
    with pytest.raises(DataError, match=cause):
        read_depth(tmp_path / "depth.npy")
