"""Running graphs: the contract that simulated and UR arms both keep, and the fault matrix.

Each class has one graph, which its last test may end. `benchmarks/probe.py` is the node that
watches and disturbs it.
"""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not set up")

from rclpy.action import get_action_server_names_and_types_by_node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger

from benchmarks.faults import COMMON, FINAL, ON_UR, circling, suffer
from benchmarks.probe import rehearsal, ur_arguments
from ved_bringup.arguments import Arguments
from ved_bringup.graph.spec import CONFIG
from ved_core import messages, topics
from ved_core.config import read_yaml
from ved_core.poses import pose_from_quaternion
from ved_interfaces.action import MoveArm, RunRope
from ved_ros.node import Level

pytestmark = pytest.mark.realtime

# Room for a loaded machine's late chunks.
CHUNK_AGE = 2.5


@pytest.fixture
def probe(running):
    """The graph, idle in a fresh scene."""
    running.start_afresh()
    return running


def last_report(probe, name):
    return [report for _, report in probe.reports if report.name == name][-1]


def move(probe, motion, side=""):
    goal = probe.send(MoveArm, topics.sided(side, "arm/move"), motion=motion)
    assert probe.outcome_of(goal.get_result_async()).result.fault == ""


def stops_for_good(probe, name):
    suffer(probe, (COMMON | ON_UR)[name])
    side, stopped_at = probe.sides[0], probe.positions()
    probe.inject("clear", side)
    probe.follow(circling, side)
    if name != "cancel":
        assert last_report(probe, f"{side}_arm".lstrip("_")).level == Level.ERROR
        assert not any(probe.begin(side).accepted for side in probe.sides)
    probe.pass_time(0.2)
    probe.reset_faults()
    probe.pass_time(0.2)
    # An arm that was pressing on something springs back a little.
    np.testing.assert_allclose(probe.positions(), stopped_at, atol=0.02)
    assert not probe.is_running()


class ArmContract:
    def test_nothing_moves_before_an_episode(self, probe):
        probe.until(lambda: probe.heard[topics.ARM_STATUS][-1].newest_chunk.sec >= probe.time - 2)
        assert probe.is_still()
        np.testing.assert_allclose(probe.joints[""][-1][1], probe.rig.arm.home, atol=1e-3)

    def test_an_episode_follows_its_chunks_until_its_time_limit(self, probe):
        probe.follow(lambda seconds: np.tile((0.03, -0.04, 0.05), (len(seconds), 1)), "")
        goal = probe.begin(time_limit=60.0)
        assert not probe.begin().accepted
        poses, widths = probe.heard[topics.GRIPPER_POSE], probe.heard[topics.GRIPPER_WIDTH]

        def has_arrived():
            miss = messages.pose_of(poses[-1].pose)[:3, 3] - (0.39, -0.04, 0.23)
            return max(*np.abs(miss), abs(messages.width_of(widths[-1]) - 0.06)) < 0.001

        probe.until(lambda: has_arrived() or (not probe.is_running() and goal.status > 3))
        assert has_arrived()
        assert probe.call(Trigger, "arm/stop").success
        assert probe.outcome_of(goal.get_result_async()).status == 6
        ended = probe.outcome_of(probe.begin(time_limit=0.5).get_result_async())
        assert (ended.status, ended.result.elapsed >= 0.5) == (4, True)

    def test_late_chunks_move_the_arm_and_stale_ones_stop_it_for_good(self, probe):
        probe.delay = 0.3
        result = probe.begin().get_result_async()
        probe.until(lambda: probe.is_moving("") or result.done())
        assert not result.done()
        probe.delay = np.inf
        assert "chunk_age" in probe.outcome_of(result).result.fault
        probe.delay = 0
        assert probe.is_still(attempts=10)
        assert not probe.is_running()
        assert last_report(probe, "arm").level == Level.ERROR

    @pytest.mark.parametrize("name", ["NaN target", "cancel"])
    def test_a_fault_stops_the_arm_for_good(self, name, running):
        stops_for_good(running, name)

    def test_pressing_on_the_table_stops_the_arm_and_it_can_go_home_with_its_grip(self, running):
        stops_for_good(running, "pressing on the table")
        move(running, MoveArm.Goal.HOME)
        # The result may overtake the last states.
        assert running.is_still(attempts=10)
        np.testing.assert_allclose(running.joints[""][-1][1], running.rig.arm.home, atol=0.003)
        widths = running.heard[topics.GRIPPER_WIDTH]
        assert messages.width_of(widths[-1]) == pytest.approx(0.06, abs=0.001)
        for motion, width in ((MoveArm.Goal.CLOSE, 0), (MoveArm.Goal.OPEN, 0.085)):
            move(running, motion)
            running.until(lambda w=width: abs(messages.width_of(widths[-1]) - w) < 0.001)


class TestSimulatedArm(ArmContract):
    @pytest.fixture(scope="class")
    @classmethod
    def running(cls):
        with rehearsal("policy", {"clock": "realtime"}, CHUNK_AGE) as probe:
            shown = (topics.TF, topics.TF_STATIC, topics.ROBOT_DESCRIPTION, topics.PREDICTED_PATH)
            for topic in (*shown, topics.CLOUD, topics.GRIPPER_POSE, topics.GRIPPER_WIDTH):
                probe.listen(topic)
            yield probe

    def test_rviz_shows_topics_and_frames_that_exist(self, probe):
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
            probe.heard[topic][-1].header.frame_id
            for topic in (topics.CLOUD, topics.PREDICTED_PATH)
        }
        assert (
            frames | {manager["Global Options"]["Fixed Frame"], topics.CAMERA_FRAME}
            <= parents.keys()
        )
        gripper = messages.pose_of(probe.heard[topics.GRIPPER_POSE][-1].pose)
        np.testing.assert_allclose(in_world("gripper"), gripper, atol=1e-4)
        assert all(
            Path(m.get("filename").removeprefix("file://")).is_file() for m in robot.iter("mesh")
        )

    def test_rclpy_reads_the_clouds_bytes(self, probe):
        ours = probe.heard[topics.CLOUD][-1]
        theirs = deserialize_message(messages.serialize(ours), PointCloud2)
        assert (theirs.width, bytes(theirs.data)) == (ours.width, ours.data.tobytes())


class TestUrArm(ArmContract):
    @pytest.fixture(scope="class")
    @classmethod
    def running(cls):
        pytest.importorskip("rtde_control", reason="the ur extra is not installed")
        with rehearsal(
            "policy", ur_arguments("policy") | {"clock": "realtime"}, CHUNK_AGE
        ) as probe:
            probe.listen(topics.GRIPPER_POSE)
            probe.listen(topics.GRIPPER_WIDTH)
            yield probe

    @pytest.mark.parametrize(
        "name", ["camera stalls", "unreachable target", "jumping target", *ON_UR]
    )
    def test_any_other_fault_stops_the_arm_for_good(self, name, running):
        stops_for_good(running, name)

    def test_a_reset_fails_until_a_person_has_cleared_the_stop(self, probe):
        probe.inject("protective_stop", "")
        probe.until(lambda: probe.heard[topics.ARM_STATUS][-1].fault)
        response = probe.call(Trigger, "arm/reset_fault")
        assert (response.success, "protective stop" in response.message) == (False, True)
        assert not probe.begin().accepted

    def test_the_reference_lists_the_graphs_names(self, probe):
        text = (Path(__file__).parents[3] / "docs/reference.md").read_text()
        documented = set(re.findall(r"`([\w/]+)`", text))
        names = {*Arguments.model_fields}
        for node in probe.processes:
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

    def test_a_killed_policy_stops_the_arm(self, running):
        suffer(running, FINAL["policy killed"])


class TestTwoUrArms:
    """Each fault befalls the left arm alone."""

    @pytest.fixture(scope="class")
    @classmethod
    def running(cls):
        pytest.importorskip("rtde_control", reason="the ur extra is not installed")
        with rehearsal("rope", ur_arguments("rope"), chunk_age=1.0) as probe:
            yield probe

    @pytest.mark.parametrize("name", ["NaN target", "link drops", "protective stop"])
    def test_a_fault_of_one_arm_stops_both_for_good(self, name, running):
        stops_for_good(running, name)

    def test_cancelling_the_ropes_goal_stops_both_arms(self, probe):
        goal = probe.send(RunRope, "rope/run")
        result = goal.get_result_async()
        probe.until(lambda: any(map(probe.is_moving, probe.sides)) or result.done())
        goal.cancel_goal_async()
        ended = probe.outcome_of(result)
        assert (ended.status, ended.result.cause, ended.result.actions) == (5, "Cancelled.", 1)
        assert probe.is_still(attempts=10)
        assert not probe.is_running()

    def test_a_killed_executor_stops_both_arms(self, running):
        suffer(running, FINAL["executor killed"])
