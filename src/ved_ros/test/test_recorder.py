import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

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


@pytest.fixture
def source():
    from std_srvs.srv import Trigger

    from ved_interfaces.srv import StartRecording
    from ved_ros.node import Node

    rclpy.init(args=["--ros-args", "-p", "peers:=[recorder]"])
    node = Node("source")
    node.advertise(topics.CLOUD)
    for name, kind in (("start", StartRecording), ("stop", Trigger), ("discard", Trigger)):
        node.create_client(kind, f"recorder/{name}")
    yield node
    node.destroy_node()
    rclpy.shutdown()


@contextmanager
def recorder_process(source, folder):
    from ved_ros.readiness import wait_for_nodes

    module = "ved_ros.nodes.recorder"
    command = [sys.executable, "-m", module, "--ros-args", "-p", f"folder:={folder}"]
    with subprocess.Popen(command) as process:
        try:
            wait_for_nodes(source)
            source.wait_for(lambda: source.has_subscribers(topics.CLOUD), 60, "the recorder")
            yield process
        finally:
            process.kill()


def call(node, name):
    (client,) = (client for client in node.clients if client.srv_name.endswith(name))
    node.wait_for(client.service_is_ready, 60, name)
    future = client.call_async(client.srv_type.Request())
    node.wait_for(future.done, 60, name)
    return future.result()


def send(source, *stamps):
    for stamp in stamps:
        cloud = np.random.default_rng(stamp).random((500, 6))
        source.publish({topics.CLOUD: messages.cloud_message(stamp, "", cloud)})


def stamps_in(path):
    return [messages.stamp_of(message) for _, message in Episode(path).messages([topics.CLOUD])]


def test_killing_the_recorder_in_its_third_episode_spares_all_three(source, rig, tmp_path):
    """The few kilobytes fill no chunk, so only the recorder's own flush can put them on disk."""
    from ved_ros.nodes.recorder import FLUSH_PERIOD

    def record(*stamps):
        path = Path(call(source, "start").message)
        send(source, *stamps)
        source.wait_for(lambda: stamps_in(path) == list(stamps), 60, "a flush")
        return path

    with recorder_process(source, tmp_path) as process:
        first, _ = record(1, 2), call(source, "stop")
        assert record(3) == Path(call(source, "discard").message)
        second, _ = record(4, 5), call(source, "stop")
        third = record(6, 7, 8)
        assert process.poll() is None
    assert sorted(tmp_path.iterdir()) == [first, second, third]
    episodes = [Episode(path) for path in (first, second, third)]
    assert [(e.finished, e.rig) for e in episodes] == [(True, rig), (True, rig), (False, rig)]
    assert [stamps_in(e.path) for e in episodes] == [[1, 2], [4, 5], [6, 7, 8]]
    assert FLUSH_PERIOD <= 0.5


def test_a_failed_write_is_reported_and_the_recorder_goes_on(source, tmp_path):
    errors = []
    source.subscribe(
        topics.DIAGNOSTICS, lambda m: errors.extend(s.message for s in m.status if s.level == 2)
    )
    with recorder_process(source, tmp_path) as process:
        call(source, "start")
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (30_000, 30_000))
        send(source, *range(1, 10))
        source.wait_for(lambda: errors, 60, "the error")
        stopped = call(source, "stop")
        assert (stopped.success, stopped.message) == (False, errors[0])
        assert "episode_0000 is unfinished" in stopped.message
        assert call(source, "discard").success
        assert call(source, "start").success
