"""The running graph in real time, watched and disturbed by a node of the test's own.

The test stands between the camera and the canonicalizer, and between the policy and the arm, so
it can delay either. Every wait is for simulated time or for a message, never for the wall clock.
"""

import re
from collections import defaultdict, deque
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

rclpy = pytest.importorskip("rclpy", reason="ROS 2 is not set up")

from rclpy.action import ActionClient, get_action_server_names_and_types_by_node
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger

from ved_bringup.arguments import Arguments
from ved_bringup.graph import make_graph
from ved_bringup.graph.spec import CONFIG
from ved_bringup.supervisor import started
from ved_core import messages, topics
from ved_core.config import read_yaml
from ved_core.poses import pose_from_quaternion
from ved_interfaces.action import RunEpisode
from ved_interfaces.msg import ActionChunk
from ved_interfaces.srv import ResetScene
from ved_ros.node import Level, Node

PATIENCE = 300
DELAYED = {"canonicalizer": topics.DEPTH, "arm": topics.ACTION_CHUNK}
WATCHED = (
    topics.DRIVER_STATE, topics.ARM_STATUS, topics.DIAGNOSTICS, topics.TF,
    topics.TF_STATIC, topics.ROBOT_DESCRIPTION, topics.CLOUD, topics.PREDICTED_PATH,
    topics.GRIPPER_POSE,
)  # fmt: skip


def relayed(topic):
    return replace(topic, name=f"relayed/{topic.name}")


class Probe(Node):
    def __init__(self):
        super().__init__("probe")
        self.heard, self.delays, self.held = defaultdict(list), {}, defaultdict(deque)
        for topic in WATCHED:
            self.subscribe(topic, self.heard[topic].append)
        for topic in DELAYED.values():
            self.advertise(relayed(topic))
            self.subscribe_serialized(topic, partial(self.hold, topic))
        self.every(0.005, self.release)
        self.action = ActionClient(self, RunEpisode, "run_episode")

    @property
    def time(self):
        states = self.heard[topics.DRIVER_STATE]
        return messages.stamp_of(states[-1]) if states else 0

    @property
    def joints(self):
        return self.heard[topics.DRIVER_STATE][-1].joints

    def hold(self, topic, data):
        self.held[topic].append((self.time, data))

    def release(self):
        for topic, held in self.held.items():
            while held and held[0][0] + self.delays.get(topic, 0) <= self.time:
                self.publish_serialized(relayed(topic), held.popleft()[1])

    def until(self, done):
        self.wait_for(done, PATIENCE, "the test's condition")

    def result_of(self, future):
        self.until(future.done)
        return future.result()

    def pass_time(self, seconds):
        end = self.time + seconds
        self.until(lambda: self.time >= end)

    def is_still(self):
        self.pass_time(0.3)
        before = self.joints
        self.pass_time(0.7)
        return np.abs(self.joints - before).max() < 1e-4

    def call(self, kind, name):
        client = self.create_client(kind, name)
        self.until(client.service_is_ready)
        return self.result_of(client.call_async(kind.Request()))

    def begin(self, **goal):
        self.until(self.action.server_is_ready)
        return self.result_of(self.action.send_goal_async(RunEpisode.Goal(**goal)))

    def diagnosis(self, name):
        return [
            s for array in self.heard[topics.DIAGNOSTICS] for s in array.status if s.name == name
        ][-1]


@pytest.fixture(scope="module")
def running():
    graph = make_graph("policy", {"episodes": "0", "clock": "realtime", "rviz": "false"})
    nodes = [
        replace(node, remappings={DELAYED[node.name].name: relayed(DELAYED[node.name]).name})
        if node.name in DELAYED
        else node
        for node in graph.nodes
    ]
    rclpy.init()
    probe = Probe()
    with started(replace(graph, nodes=nodes)):
        probe.until(lambda: any(s.newest_chunk.sec for s in probe.heard[topics.ARM_STATUS]))
        yield probe
    probe.destroy_node()
    rclpy.shutdown()


@pytest.fixture
def probe(running):
    """The graph, idle in a fresh scene."""
    running.delays.clear()
    running.held.clear()
    running.until(lambda: not running.heard[topics.ARM_STATUS][-1].running)
    running.pass_time(0.2)
    assert running.call(Trigger, "arm/reset_fault").success
    start = running.call(ResetScene, "sim/reset").start.sec
    running.until(lambda: running.time > start + 0.2)
    return running


def test_nothing_moves_before_an_episode_or_after_its_cancellation(probe):
    assert probe.is_still()
    goal = probe.begin()
    assert not probe.is_still()
    assert not probe.begin().accepted
    goal.cancel_goal_async()
    result = probe.result_of(goal.get_result_async())
    assert (result.status, result.result.fault) == (5, "")
    assert probe.is_still()


def test_an_episode_ends_at_its_time_limit(probe):
    result = probe.result_of(probe.begin(time_limit=0.5).get_result_async()).result
    assert result.elapsed == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("topic", DELAYED.values(), ids=["a delayed camera", "a slowed policy"])
def test_late_chunks_move_the_arm_and_stale_ones_hold_the_arm(topic, probe):
    probe.delays[topic] = 0.3
    goal = probe.begin()
    assert not probe.is_still()

    probe.delays[topic] = 1.5
    probe.until(lambda: probe.heard[topics.ARM_STATUS][-1].holding)
    probe.pass_time(1.0)
    assert probe.is_still()
    assert probe.diagnosis("arm").level == Level.WARN

    held_at, probe.delays[topic] = probe.joints, 0.2
    probe.until(lambda: not probe.heard[topics.ARM_STATUS][-1].holding)
    probe.pass_time(2.0)
    goal.cancel_goal_async()
    assert np.abs(probe.joints - held_at).max() > 0.02


def test_a_nan_pose_stops_the_arm_until_the_fault_is_reset(probe):
    goal = probe.begin()
    probe.delays[topics.ACTION_CHUNK] = np.inf
    probe.until(lambda: probe.held[topics.ACTION_CHUNK])
    chunk = deserialize_message(probe.held[topics.ACTION_CHUNK].pop()[1], ActionChunk)
    chunk.header.stamp.sec += 1
    chunk.poses[3].position.x = float("nan")
    probe.publish_serialized(relayed(topics.ACTION_CHUNK), serialize_message(chunk))
    assert "not finite" in probe.result_of(goal.get_result_async()).result.fault
    probe.delays.clear()
    assert probe.is_still()
    assert (probe.diagnosis("arm").level, probe.begin().accepted) == (Level.ERROR, False)


def test_rviz_shows_topics_and_frames_that_exist(probe):
    manager = read_yaml(CONFIG / "policy.rviz")["Visualization Manager"]
    shown = {
        display["Class"].split("/")[1]: (display.get("Topic") or display["Description Topic"])[
            "Value"
        ]
        for display in manager["Displays"]
        if not display["Class"].endswith("Grid")
    }
    assert shown.keys() >= {"RobotModel", "PointCloud2", "Path"}
    for kind, name in shown.items():
        (publisher,) = probe.get_publishers_info_by_topic(name)
        assert publisher.topic_type.split("/")[-1] == {"RobotModel": "String"}.get(kind, kind)

    probe.until(
        lambda: len(probe.heard[topics.TF_STATIC]) == 2 and probe.heard[topics.PREDICTED_PATH]
    )
    edges = [
        t
        for m in (*probe.heard[topics.TF_STATIC], probe.heard[topics.TF][-1])
        for t in m.transforms
    ]
    parents = {edge.child_frame_id: edge for edge in edges}
    assert len(parents) == len(edges)

    def in_world(frame):
        if frame == "world":
            return np.eye(4)
        move, turn = parents[frame].transform.translation, parents[frame].transform.rotation
        pose = pose_from_quaternion((move.x, move.y, move.z), (turn.x, turn.y, turn.z, turn.w))
        return in_world(parents[frame].header.frame_id) @ pose

    robot = ElementTree.fromstring(probe.heard[topics.ROBOT_DESCRIPTION][0].data)
    frames = {link.get("name") for link in robot.findall("link")}
    frames |= {
        probe.heard[topic][-1].header.frame_id for topic in (topics.CLOUD, topics.PREDICTED_PATH)
    }
    assert (
        frames | {manager["Global Options"]["Fixed Frame"], topics.CAMERA_FRAME} <= parents.keys()
    )
    gripper = messages.pose_of(probe.heard[topics.GRIPPER_POSE][-1].pose)
    np.testing.assert_allclose(in_world("gripper"), gripper, atol=1e-4)
    assert all(
        Path(m.get("filename").removeprefix("file://")).is_file() for m in robot.iter("mesh")
    )


def test_rclpy_reads_the_clouds_bytes(probe):
    ours = probe.heard[topics.CLOUD][-1]
    theirs = deserialize_message(messages.serialize(ours), PointCloud2)
    assert (theirs.width, bytes(theirs.data)) == (ours.width, ours.data.tobytes())


def test_the_reference_lists_the_graphs_names(probe):
    text = (Path(__file__).parents[3] / "docs/reference.md").read_text()
    documented = set(re.findall(r"`([\w/]+)`", text))
    names = {*Arguments.model_fields}
    for node in ("sim", "canonicalizer", "policy", "arm"):
        offered = [
            *probe.get_publisher_names_and_types_by_node(node, "/"),
            *probe.get_service_names_and_types_by_node(node, "/"),
            *get_action_server_names_and_types_by_node(probe, node, "/"),
        ]
        names |= {
            n[1:]
            for n, kinds in offered
            if not re.match("rcl_|type_desc", kinds[0]) and "_action" not in n
        }
    assert names - {name.lstrip("/") for name in documented} == set()
