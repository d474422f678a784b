"""The camera arguments, and someone else's camera in the graph."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from ved_bringup.graph import make_graph
from ved_core import messages, topics
from ved_core.errors import ConfigError
from ved_core.frames import Frame, Intrinsics
from ved_core.poses import turned_about_z
from ved_core.rig import SIMULATED_RIG
from ved_core.topics import Topic
from ved_core.transforms import TransformTree

REAL = {"arm": "none", "rig": str(SIMULATED_RIG), "rviz": "false"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"camera_serial": "1"}, "goes with camera:=realsense"),
        ({"color_topic": "/a"}, "goes with camera:=external"),
        ({"sam2_box": "1,2,3,4"}, "goes with mask:=sam2"),
        ({"mask": "sam2", "sam2_box": "1,2,3"}, "LEFT,TOP,RIGHT,BOTTOM"),
        ({"mask": "sam2", "sam2_box": "5,2,3,4"}, "left, top, right, bottom"),
        ({**REAL, "camera": "realsense", "camera_profile": "720p"}, "WIDTHxHEIGHTxFPS"),
        ({**REAL, "camera": "realsense", "camera_file": "absent.bag"}, "is not a file"),
        ({**REAL, "camera": "external", "color_topic": "a b"}, "not a topic's name"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(given, message):
    with pytest.raises(ConfigError, match=message):
        make_graph("policy", given)


def test_a_file_never_drives_an_arm():
    from ved_bringup.arguments import Arguments
    from ved_bringup.graph.cameras import open_bag

    with pytest.raises(ConfigError, match="must not drive an arm"):
        open_bag(Arguments(camera="realsense", camera_file="any.bag", arm="sim"))


def test_a_serial_number_keeps_its_leading_zero():
    pytest.importorskip("pyrealsense2", exc_type=ImportError)
    given = {
        **REAL,
        "camera": "realsense",
        "camera_serial": "_0123",
        "camera_profile": "1280,720,15",
    }
    (node,) = (n for n in make_graph("policy", given).nodes if n.name == "realsense")
    settings = json.loads(node.parameters["settings"])
    assert (settings["serial"], settings["height"], settings["fps"]) == ("0123", 720, 15)


def test_a_foreign_camera_reaches_the_graphs_topics(rig, monkeypatch):
    """Its colour is compressed and best effort, its depth is float, and its info is sent once."""
    rclpy = pytest.importorskip("rclpy", reason="ROS 2 is not set up")
    from rclpy.qos import qos_profile_sensor_data
    from sensor_msgs.msg import CompressedImage

    from ved_perception.nodes import external_camera

    monkeypatch.setattr(external_camera, "PATIENCE", 1)
    settings = (
        "color_topic:=/zed/rgb/compressed",
        "depth_topic:=zed/depth",
        "info_topic:=/zed/info",
    )
    rclpy.init(args=["--ros-args", *(word for setting in settings for word in ("-p", setting))])
    node, heard, errors, tree = external_camera.ExternalCamera(), {}, [], TransformTree()
    for topic in topics.observed(gripper=False, joints=False):
        node.subscribe(topic, lambda message, topic=topic: heard.update({topic: message}))
    node.subscribe(
        topics.DIAGNOSTICS, lambda m: errors.extend(s.message for s in m.status if s.level)
    )
    node.subscribe(topics.TF_STATIC, lambda message: tree.add(message, static=True))

    color = np.full((4, 6, 3), (9, 99, 199), np.uint8)
    frame = Frame(5, color, np.full((4, 6), 0.5, np.float32), Intrinsics(6, 4, 5, 5, 3, 2))
    sent = messages.frame_messages(frame)
    depth, info = (
        replace(topics.DEPTH, name="/zed/depth"),
        Topic("/zed/info", topics.CAMERA_INFO.type, True),
    )
    node.advertise(depth, info)
    own = {("zed_link", topics.CAMERA_FRAME): turned_about_z((0.06, 0, 0), 1)}
    node.publish({info: sent[topics.CAMERA_INFO], topics.TF_STATIC: messages.tf_message(0, own)})
    node.wait_for(lambda: errors, 60, "a complaint")
    assert "Nobody publishes /zed/rgb/compressed. The image topics are " in errors[0]
    assert "/zed/depth" in errors[0]

    publisher = node.create_publisher(
        CompressedImage, "/zed/rgb/compressed", qos_profile_sensor_data
    )
    png = cv2.imencode(".png", color[..., ::-1])[1].ravel()
    packed = messages.make("sensor_msgs/CompressedImage", sent[topics.COLOR].header, "png", png)
    node.every(0.05, lambda: publisher.publish(messages.serialize(packed)))
    node.every(0.05, lambda: node.publish({depth: sent[topics.DEPTH]}))
    node.wait_for(lambda: len(heard) == 3 and "world" in tree.frames, 60, "the frames")
    heard.pop(topics.CAMERA_INFO)
    node.wait_for(lambda: len(heard) == 3, 60, "the info again")
    node.destroy_node()
    rclpy.shutdown()
    np.testing.assert_array_equal(messages.pixels_of(heard[topics.COLOR]), color)
    np.testing.assert_array_equal(messages.pixels_of(heard[topics.DEPTH]), frame.depth)
    assert tree.ancestors(topics.CAMERA_FRAME)[1:] == ["zed_link", "base_link", "world"]
    placed = tree.lookup("base_link", topics.CAMERA_FRAME, 0)
    np.testing.assert_allclose(placed, rig.camera.base_from_camera.matrix(), atol=1e-9)
