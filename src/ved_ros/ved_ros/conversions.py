"""ved's own messages, to and from its values. `ved_core.messages` has the standard ones."""

from pathlib import Path

import numpy as np
from ament_index_python import get_package_share_directory
from rosbags.typesys import get_types_from_msg

from ved_core.chunks import ActionChunk
from ved_core.frames import ArmCommand, ArmState
from ved_core.messages import (
    TYPES,
    Message,
    header,
    make,
    pose_messages,
    stamp_of,
    tf_message,
    time_message,
)
from ved_core.own_messages import chunk_of as chunk_of
from ved_core.rope_rig import AnyRig
from ved_core.topics import BASE_FRAME, CAMERA_FRAME, sided

for _path in Path(get_package_share_directory("ved_interfaces"), "msg").glob("*.msg"):
    TYPES.register(get_types_from_msg(_path.read_text(), f"ved_interfaces/msg/{_path.stem}"))


def chunk_message(chunk: ActionChunk) -> Message:
    return make(
        "ved_interfaces/ActionChunk",
        header=header(chunk.stamp, BASE_FRAME),
        times=[time_message(time) for time in chunk.times],
        poses=pose_messages(chunk.poses),
        widths=np.asarray(chunk.widths, float),
        symmetric=chunk.symmetric,
    )


def state_message(state: ArmState) -> Message:
    fields = (header(state.stamp), state.joints, state.width, state.force)
    return make("ved_interfaces/DriverState", *fields)


def state_of(message: Message) -> ArmState:
    return ArmState(stamp_of(message), np.array(message.joints), message.width, message.force)


def command_message(stamp: float, command: ArmCommand | None, *, free: bool = False) -> Message:
    """Return a command, or with None the order to stop."""
    target = (np.zeros(6), 0.0) if command is None else (command.joints, command.width)
    return make("ved_interfaces/DriverCommand", header(stamp), command is not None, *target, free)


def command_of(message: Message) -> ArmCommand | None:
    return ArmCommand(np.array(message.joints), message.width) if message.move else None


def clock_message(time: float) -> Message:
    return make("rosgraph_msgs/Clock", time_message(time))


def calibration_message(rig: AnyRig) -> Message:
    edges = {
        ("world", BASE_FRAME): np.eye(4),
        (BASE_FRAME, CAMERA_FRAME): rig.camera.base_from_camera.matrix(),
    }
    for side, arm in rig.arms.items():
        if side:
            edges[BASE_FRAME, sided(side, BASE_FRAME)] = arm.mount.matrix()
    return tf_message(0, edges)
