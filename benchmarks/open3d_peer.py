"""Back-projection and voxels with Open3D: the peer in benchmarks, and the answer in tests."""

from typing import Any

import numpy as np
import open3d

from ved_core.config import Box
from ved_core.frames import Frame


def back_project(frame: Frame, target_from_camera: np.ndarray) -> Any:
    image = open3d.geometry.RGBDImage.create_from_color_and_depth(
        open3d.geometry.Image(frame.color),
        open3d.geometry.Image(frame.depth),
        depth_scale=1 / frame.depth_scale,
        depth_trunc=3.0,
        convert_rgb_to_intensity=False,
    )
    camera = frame.intrinsics
    pinhole = open3d.camera.PinholeCameraIntrinsic(camera.width, camera.height, *camera.pinhole)
    camera_from_target = np.linalg.inv(target_from_camera)
    return open3d.geometry.PointCloud.create_from_rgbd_image(image, pinhole, camera_from_target)


def voxels(
    frame: Frame, target_from_camera: np.ndarray, crop: Box, size: float, *, crop_first: bool
) -> np.ndarray:
    """Return (N, 6). Which order is faster depends on how much of the frame the crop keeps."""
    cloud = back_project(frame, target_from_camera)
    box = open3d.geometry.AxisAlignedBoundingBox(crop.low, crop.high)
    if crop_first:
        cloud = cloud.crop(box).voxel_down_sample(size)
    else:
        cloud = cloud.voxel_down_sample(size).crop(box)
    return np.hstack([cloud.points, cloud.colors], dtype=np.float32)
