import cv2
import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ved_core.cloud_config import CloudConfig
from ved_core.config import Box
from ved_core.errors import DataError
from ved_core.frames import Frame, Intrinsics
from ved_core.poses import make_pose, transform
from ved_perception.cer import cer_points
from ved_perception.masks import dilate
from ved_perception.table import levelled
from ved_perception.voxels import frame_to_voxels, voxelize

EVERYWHERE = Box(low=(-9, -9, -9), high=(9, 9, 9))
CONFIG = CloudConfig(frame="camera", crop=EVERYWHERE, voxel_size=0.005)


def test_back_projection_skips_pixels_with_no_reading():
    depth = np.array([[0, np.nan, -1], [np.inf, 2, -np.inf]], np.float32)
    frame = Frame(
        0, np.full((2, 3, 3), (255, 51, 0), np.uint8), depth, Intrinsics(3, 2, 4, 2, 0, 0)
    )
    points = frame_to_voxels(frame, None, make_pose((1, 0, 0)), EVERYWHERE, 0.01)
    np.testing.assert_allclose(points, [[1.5, 1, 2, 1, 0.2, 0]], atol=1e-6)


def test_voxels_are_the_means_of_their_points():
    points = np.random.default_rng(0).uniform(-1, 1, (20_000, 6)).astype(np.float32)
    _, cells = np.unique(np.floor(points[:, :3] * 8), axis=0, return_inverse=True)
    expected = np.array([points[cells.ravel() == cell].mean(0) for cell in range(cells.max() + 1)])
    voxels = voxelize(points, 1 / 8)
    assert len(voxels) == len(expected)
    assert KDTree(expected).query(voxels)[0].max() < 1e-5


def test_a_frame_with_a_voxel_for_each_pixel_loses_none():
    depth = np.random.default_rng(0).integers(4000, 8000, (200, 100), np.uint16)
    frame = Frame(0, np.zeros((200, 100, 3), np.uint8), depth, Intrinsics(100, 200, 99, 99, 50, 99))
    points = frame_to_voxels(frame, None, np.eye(4), EVERYWHERE, 0.001)
    np.testing.assert_allclose(points[:, 2], depth.ravel() / 1000, rtol=1e-6)


def test_depth_and_colour_of_different_sizes_are_refused():
    with pytest.raises(DataError, match="Depth is 4x2 but colour is 8x4"):
        Frame(0, np.zeros((4, 8, 3), np.uint8), np.zeros((2, 4), np.uint16), None)


def test_dilation_matches_scipy_and_opencv():
    mask = np.random.default_rng(0).random((90, 120)) < 0.002
    mask[0, :30] = mask[-1, -1] = True
    np.testing.assert_array_equal(dilate(mask, CONFIG), distance_transform_edt(~mask) <= 10)
    square = cv2.dilate(mask.astype(np.uint8), np.ones((10, 10), np.uint8))
    np.testing.assert_array_equal(dilate(mask, CONFIG.replace(dilation="square")), square)


@pytest.mark.parametrize("width", [0.0, 0.04, 0.085])
def test_the_cer_has_the_documented_shape(width):
    pose = make_pose((0.3, -0.2, 0.5), Rotation.from_euler("xyz", (1, 2, 3)).as_matrix())
    cer = cer_points(pose, width, 0.001)
    local = transform(np.linalg.inv(pose), cer)[:, :3]
    fingers, body = np.abs(local[local[:, 2] > -0.059]), local[local[:, 2] < -0.061]
    assert not cer[:, 3:].any()
    np.testing.assert_allclose(fingers.min(axis=0), (width / 2, 0, 0), atol=1e-3)
    np.testing.assert_allclose(fingers.max(axis=0), (width / 2 + 0.01, 0.01, 0.059), atol=1e-3)
    np.testing.assert_allclose(body.min(axis=0), (-0.0525, -0.01, -0.07), atol=1e-3)
    np.testing.assert_allclose(body.max(axis=0), (0.0525, 0.01, -0.061), atol=1e-3)


def test_the_table_corrects_height_and_tilt_despite_clutter(rig):
    rng = np.random.default_rng(0)
    points = rng.uniform((0.15, -0.4, 0), (0.8, 0.4, 0), (4000, 3))
    table = points.copy()
    points[:, 2] += rng.normal(0, 0.002, 4000)
    points[:1000, 2] += rng.uniform(0.01, 0.1, 1000)
    wrong = make_pose((0, 0, 0.01), Rotation.from_euler("xy", (0.015, -0.01)).as_matrix())
    pose, found = levelled(wrong, points, 0.0, rig.workspace)
    assert found
    assert np.abs(transform(pose, table)[:, 2]).max() < 5e-4
    assert not levelled(wrong, table + np.array([0, 0, 0.2]), 0.0, rig.workspace)[1]
