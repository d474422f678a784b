import numpy as np
import pytest

from ved_core import messages, topics
from ved_core.episodes import Episode

rclpy = pytest.importorskip("rclpy", reason="ROS 2 is not set up")


def test_a_recorder_that_is_behind_at_shutdown_loses_nothing(tmp_path):
    from rclpy.duration import Duration

    from ved_ros.node import Node
    from ved_ros.nodes.recorder import Recorder

    rclpy.init(args=["--ros-args", "-p", f"folder:={tmp_path}", "-p", "autostart:=true"])
    recorder, source = Recorder(), Node("source")
    source.advertise(topics.CLOUD)
    source.wait_for(lambda: source.has_subscribers(topics.CLOUD), 60, "the recorder")
    publisher = next(p for p in source.publishers if p.topic_name == "/cloud")
    for stamp in range(1, 31):
        source.publish({topics.CLOUD: messages.cloud_message(stamp, "", np.zeros((5, 6)))})
        assert publisher.wait_for_all_acked(Duration(seconds=60))
    recorder.close()
    for node in (recorder, source):
        node.destroy_node()
    rclpy.shutdown()
    assert Episode(tmp_path / "episode_0000").count(topics.CLOUD) == 30
