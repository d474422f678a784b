"""Standard ROS 2 messages, to and from ved's values, with no need for ROS.

Bags and nodes share these conversions: nodes publish and take the serialised bytes, which also
spares rclpy's slow copying of images.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore

from ved_core.errors import DataError
from ved_core.frames import Frame, GripperState, Intrinsics
from ved_core.lens import Lens, ros_lens
from ved_core.poses import pose_from_quaternion, quaternion_of
from ved_core.topics import (
    BASE_FRAME,
    CAMERA_FRAME,
    CAMERA_INFO,
    COLOR,
    DEPTH,
    GRIPPER_POSE,
    GRIPPER_WIDTH,
    Topic,
    sided,
)

Message = Any
TYPES = get_typestore(Stores.ROS2_JAZZY)
ARM_JOINTS = tuple(
    f"{name}_joint"
    for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
)

# Encoding: the type of a value, values a pixel, and which of them to keep.
_ENCODINGS: dict[str, tuple[str, int, slice | int]] = {
    "rgb8": ("u1", 3, slice(3)),
    "rgba8": ("u1", 4, slice(3)),
    "bgr8": ("u1", 3, slice(2, None, -1)),
    "bgra8": ("u1", 4, slice(2, None, -1)),
    "16UC1": ("u2", 1, 0),
    "mono16": ("u2", 1, 0),
    "32FC1": ("f4", 1, 0),
}
_POINT = np.dtype([("xyz", "<f4", 3), ("bgr", "u1", 3), ("padding", "u1")])
_FLOAT32 = 7


def serialize(message: Message) -> bytes:
    return bytes(TYPES.serialize_cdr(message, message.__msgtype__))


def deserialize(topic: Topic, data: bytes) -> Message:
    return TYPES.deserialize_cdr(data, topic.type)


def make(kind: str, *fields: Any, **named: Any) -> Message:
    """Return a message such as `std_msgs/String`, from all of its fields."""
    return TYPES.types[kind.replace("/", "/msg/")](*fields, **named)


def time_message(seconds: float) -> Message:
    whole = int(seconds)
    carry, nanoseconds = divmod(round((seconds - whole) * 1e9), 10**9)
    return make("builtin_interfaces/Time", whole + carry, nanoseconds)


def seconds_of(time: Message) -> float:
    return float(time.sec + time.nanosec / 1e9)


def stamp_of(message: Message) -> float:
    return seconds_of(message.header.stamp)


def header(stamp: float, frame_id: str = "") -> Message:
    return make("std_msgs/Header", time_message(stamp), frame_id)


def timing_message(topic: Topic, stamp: float, published: float) -> Message:
    """Return when, by the wall clock, a topic's message for the frame at `stamp` was published."""
    fields = (header(stamp), time_message(published), topic.absolute_name)
    return make("sensor_msgs/TimeReference", *fields)


def frame_messages(frame: Frame) -> dict[Topic, Message]:
    head, camera = header(frame.stamp, CAMERA_FRAME), frame.intrinsics
    p = np.array([[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]], float)
    matrices = (np.zeros(5), p[:, :3].ravel(), np.eye(3).ravel(), p.ravel())
    roi = make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    info = (head, camera.height, camera.width, "plumb_bob", *matrices, 0, 0, roi)
    return {
        CAMERA_INFO: make("sensor_msgs/CameraInfo", *info),
        COLOR: image_message(head, frame.color),
        DEPTH: image_message(head, frame.depth),
    }


def image_message(head: Message, pixels: np.ndarray) -> Message:
    """Return RGB bytes, uint16 millimetres or float32 metres as an image."""
    encoding = {"uint8": "rgb8", "uint16": "16UC1", "float32": "32FC1"}[pixels.dtype.name]
    data, (height, width) = np.ascontiguousarray(pixels).view(np.uint8).ravel(), pixels.shape[:2]
    return make("sensor_msgs/Image", head, height, width, encoding, 0, len(data) // height, data)


def pixels_of(image: Message) -> np.ndarray:
    """Return (H, W, 3) RGB, or (H, W) depth."""
    if image.encoding not in _ENCODINGS:
        raise DataError(f"Images must be one of {', '.join(_ENCODINGS)}; got '{image.encoding}'.")
    code, channels, kept = _ENCODINGS[image.encoding]
    dtype = np.dtype(code).newbyteorder(">" if image.is_bigendian else "<")
    row_bytes = image.width * channels * dtype.itemsize
    if len(image.data) != image.height * image.step or image.step < row_bytes:
        raise DataError(
            f"A {image.width}x{image.height} {image.encoding} image holds {len(image.data)} bytes."
        )
    rows = image.data.reshape(image.height, image.step)[:, :row_bytes]
    pixels = rows.view(dtype).reshape(image.height, image.width, channels)[..., kept]
    # One layout for every source, so that compiled code has one signature.
    return np.array(pixels, dtype=code, order="C")


def mask_message(stamp: float, mask: np.ndarray) -> Message:
    """Return an (H, W) mask as an image that is 255 where it is true."""
    head, (height, width) = header(stamp, CAMERA_FRAME), mask.shape
    data = (mask != 0).ravel() * np.uint8(255)
    return make("sensor_msgs/Image", head, height, width, "mono8", 0, width, data)


def mask_of(image: Message) -> np.ndarray:
    if image.encoding != "mono8" or len(image.data) != image.height * image.step:
        raise DataError(
            f"A mask must be a whole mono8 image; got {len(image.data)} bytes of {image.encoding}."
        )
    return np.asarray(image.data.reshape(image.height, image.step)[:, : image.width] > 0)


def intrinsics_of(info: Message) -> Intrinsics:
    return Intrinsics(info.width, info.height, info.k[0], info.k[4], info.k[2], info.k[5])


def lens_of(info: Message) -> Lens | None:
    return ros_lens(intrinsics_of(info), info.distortion_model, tuple(info.d))


def _pose_fields(pose: np.ndarray, position_kind: str) -> tuple[Message, Message]:
    quaternion = make("geometry_msgs/Quaternion", *quaternion_of(pose))
    return make(position_kind, *pose[:3, 3]), quaternion


def pose_message(stamp: float, pose: np.ndarray) -> Message:
    fields = _pose_fields(pose, "geometry_msgs/Point")
    head = header(stamp, BASE_FRAME)
    return make("geometry_msgs/PoseStamped", head, make("geometry_msgs/Pose", *fields))


def pose_messages(poses: np.ndarray) -> list[Message]:
    """Return (N, 4, 4) poses, with no stamps."""
    quaternions = quaternion_of(poses).tolist() if len(poses) else []
    return [
        make(
            "geometry_msgs/Pose",
            make("geometry_msgs/Point", *p),
            make("geometry_msgs/Quaternion", *q),
        )
        for p, q in zip(poses[:, :3, 3].tolist(), quaternions, strict=True)
    ]


def pose_of(pose: Message) -> np.ndarray:
    return np.asarray(poses_of([pose])[0])


def poses_of(poses: Sequence[Message]) -> np.ndarray:
    if not poses:
        return np.empty((0, 4, 4))
    positions = [(p.x, p.y, p.z) for p in (pose.position for pose in poses)]
    quaternions = [(q.x, q.y, q.z, q.w) for q in (pose.orientation for pose in poses)]
    return pose_from_quaternion(positions, quaternions)


def path_message(stamp: float, times: np.ndarray, poses: np.ndarray) -> Message:
    waypoints = [pose_message(time, pose) for time, pose in zip(times, poses, strict=True)]
    return make("nav_msgs/Path", header(stamp, BASE_FRAME), waypoints)


def tf_message(stamp: float, edges: Mapping[tuple[str, str], np.ndarray]) -> Message:
    """Return transforms from a mapping of (parent, child) to `parent_from_child`."""
    transforms = [
        make(
            "geometry_msgs/TransformStamped",
            header(stamp, parent),
            child,
            make("geometry_msgs/Transform", *_pose_fields(pose, "geometry_msgs/Vector3")),
        )
        for (parent, child), pose in edges.items()
    ]
    return make("tf2_msgs/TFMessage", transforms)


def joints_message(stamp: float, names: Sequence[str], positions: Sequence[float]) -> Message:
    values = (np.array(positions, float), np.empty(0), np.empty(0))
    return make("sensor_msgs/JointState", header(stamp), list(names), *values)


def joints_of(message: Message, side: str = "") -> np.ndarray | None:
    """Return the arm's six joints, matched by name, or None if the message is about others."""
    positions = dict(zip(message.name, message.position, strict=False))
    names = [sided(side, name) for name in ARM_JOINTS]
    if not positions.keys() >= set(names):
        return None
    return np.array([positions[name] for name in names])


def width_message(stamp: float, width: float) -> Message:
    return joints_message(stamp, ["gripper_width"], [width])


def width_of(message: Message) -> float:
    if len(message.position) != 1:
        raise DataError(f"A gripper width is one position; got {len(message.position)}.")
    return float(message.position[0])


def gripper_messages(stamp: float, gripper: GripperState) -> dict[Topic, Message]:
    return {
        GRIPPER_POSE: pose_message(stamp, gripper.pose),
        GRIPPER_WIDTH: width_message(stamp, gripper.width),
    }


def cloud_message(stamp: float, frame_id: str, points: np.ndarray) -> Message:
    """Return (N, 6) points in PCL's layout, which rviz colours."""
    packed = np.zeros(len(points), _POINT)
    packed["xyz"] = points[:, :3]
    packed["bgr"] = np.rint(points[:, :2:-1] * 255)
    fields = [
        make("sensor_msgs/PointField", name, 4 * index, _FLOAT32, 1)
        for index, name in enumerate(("x", "y", "z", "rgb"))
    ]
    layout = (1, len(points), fields, False, _POINT.itemsize, packed.nbytes)
    head = header(stamp, frame_id)
    return make("sensor_msgs/PointCloud2", head, *layout, packed.view(np.uint8), True)


def points_of(cloud: Message) -> np.ndarray:
    """Return the (N, 6) points of a message in the layout of `cloud_message`."""
    layout = [(field.name, field.offset) for field in cloud.fields]
    if layout != [("x", 0), ("y", 4), ("z", 8), ("rgb", 12)] or cloud.point_step != 16:
        raise DataError(f"A cloud must hold x, y, z and rgb in 16 bytes; got {layout}.")
    packed = cloud.data.view(_POINT)
    return np.hstack([packed["xyz"], packed["bgr"][:, ::-1] / np.float32(255)])
