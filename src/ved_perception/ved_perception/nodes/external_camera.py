"""Fits someone else's camera to the graph, whatever its topics' names, compression and QoS."""

import time
from dataclasses import replace
from functools import partial

from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from ved_core import messages, topics
from ved_core.errors import DataError
from ved_core.messages import Message
from ved_core.topics import BASE_FRAME, CAMERA_FRAME, Topic
from ved_core.transforms import TransformTree
from ved_perception.image_messages import COMPRESSED, RAW, check_aligned, plain_image
from ved_ros.conversions import calibration_message
from ved_ros.node import Level, Node, run_node

# How long the camera's driver has to be discovered, and to send its transforms.
PATIENCE = 3.0
_PARAMETERS = {topics.COLOR: "color", topics.DEPTH: "depth", topics.CAMERA_INFO: "info"}


class ExternalCamera(Node):
    """Topics that have the graph's own names go straight to their subscribers, with no copy."""

    def __init__(self) -> None:
        super().__init__("external_camera")
        self._sources = {
            ours: self.resolve_topic_name(self.setting(f"{name}_topic", ours.name, "Their name."))
            for ours, name in _PARAMETERS.items()
        }
        self._waiting, self._began = set(self._sources), time.monotonic()
        self._latched_info: Message = None
        self._tree, self._optical_frame, self._placed = TransformTree(), "", False
        self._fault = ""
        self.advertise(topics.TF_STATIC)
        self.subscribe(topics.TF_STATIC, partial(self._tree.add, static=True))
        self.every(0.5, self._look)

    def _look(self) -> None:
        for ours in list(self._waiting):
            self._connect(ours)
        if self._latched_info is not None:
            # It was sent once, which neither a late subscriber nor an episode would get.
            now = messages.time_message(self.get_clock().now().nanoseconds / 1e9)
            head = replace(self._latched_info.header, stamp=now)
            self.publish({topics.CAMERA_INFO: replace(self._latched_info, header=head)})
        if time.monotonic() < self._began + PATIENCE:
            return
        if not self._waiting and not self._placed:
            self._place_camera()
        absent = [name for name in self._sources.values() if not self.count_publishers(name)]
        if absent:
            images = [n for n, kinds in self.get_topic_names_and_types() if self._sends(n, kinds)]
            self._fault = (
                f"Nobody publishes {', '.join(absent)}. The image topics are "
                f"{', '.join(images) or 'none'}. Set color_topic, depth_topic and info_topic; "
                "a camera on another machine needs discovery:=subnet."
            )
        self.report(Level.ERROR if self._fault else Level.OK, self._fault or "running")
        self._fault = ""

    def _sends(self, name: str, kinds: list[str]) -> bool:
        return bool({RAW, COMPRESSED} & set(kinds) and self.count_publishers(name))

    def _connect(self, ours: Topic) -> None:
        """Subscribe as the publisher offers, once there is one."""
        name = self._sources[ours]
        if not (publishers := self.get_publishers_info_by_topic(name)):
            return
        kind, qos = publishers[0].topic_type, publishers[0].qos_profile
        is_info, renamed = ours == topics.CAMERA_INFO, name != self.resolve_topic_name(ours.name)
        if kind != ours.type and (is_info or kind != COMPRESSED):
            raise DataError(f"{name} is a {kind}; {_PARAMETERS[ours]}_topic needs a {ours.type}.")
        latched = is_info and qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
        theirs, reliable = Topic(name, kind, latched), qos.reliability == ReliabilityPolicy.RELIABLE
        self._waiting.remove(ours)
        self._began = time.monotonic()
        if renamed or latched:
            self.advertise(ours)
        if is_info:
            self.subscribe(theirs, partial(self._on_info, renamed, latched), reliable=reliable)
        elif renamed:
            self.subscribe(theirs, partial(self._on_image, ours), reliable=reliable)

    def _on_info(self, renamed: bool, latched: bool, info: Message) -> None:
        self._optical_frame = info.header.frame_id
        if latched:
            self._latched_info = info
        if renamed:
            self.publish({topics.CAMERA_INFO: info})

    def _on_image(self, ours: Topic, image: Message) -> None:
        try:
            if ours == topics.DEPTH and self._optical_frame:
                check_aligned(image, self._optical_frame)
            self.publish({ours: plain_image(image, depth=ours == topics.DEPTH)})
        except DataError as error:
            self._fault = f"{self._sources[ours]}: {error}"

    def _place_camera(self) -> None:
        """A frame has one parent, so the calibration goes to the root of the driver's frames."""
        self._placed, message = True, calibration_message(self.any_rig)
        edges = [edge for edge in message.transforms if edge.child_frame_id != CAMERA_FRAME]
        chain = self._tree.ancestors(self._optical_frame or CAMERA_FRAME)
        if not {BASE_FRAME, "world"} & set(chain):
            optical_from_root = self._tree.lookup(chain[0], chain[-1], 0)
            pose = self.any_rig.camera.base_from_camera.matrix() @ optical_from_root
            edges += messages.tf_message(0, {(BASE_FRAME, chain[-1]): pose}).transforms
        self.publish({topics.TF_STATIC: replace(message, transforms=edges)})


def main() -> None:
    run_node(ExternalCamera)


if __name__ == "__main__":
    main()
