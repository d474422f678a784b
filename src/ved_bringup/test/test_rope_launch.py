"""The rope's graph, through `ved launch`."""

import json
import re
from dataclasses import replace
from pathlib import Path

import cv2
import imageio_ffmpeg
import numpy as np
import pytest

from ved_bringup.graph.spec import CONFIG
from ved_core import messages, topics
from ved_core.config import read_yaml
from ved_core.episodes import Episode, EpisodeWriter
from ved_core.lens import camera_matrix
from ved_core.rope_rig import load_rope_rig
from ved_dlo_planner.planner_file import SHIPPED
from ved_experiments.bag_diagnosis.report import diagnose_bag
from ved_experiments.rope.pybullet_world import RopeRollout, RopeTrial
from ved_experiments.rope.starts import draw_start
from ved_sim.rope.scene import render_scene

conversions = pytest.importorskip(
    "ved_ros.rope_conversions", reason="ROS 2 is not set up", exc_type=ImportError
)
# This seed's first scene is a short one.
SEED = 4


@pytest.fixture(scope="module")
def recorded(ved, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rope")
    output = ved("launch", "rope", f"seed:={SEED}", f"record:={folder}").stdout
    assert "1 of 1 episodes succeeded" in output
    video, bag = (Path(re.search(f"{name}: (.*)", output)[1]) for name in ("Video", "Bag"))
    return video, Episode(bag)


def test_the_graph_makes_the_drags_that_evaluation_makes_and_films_them(recorded):
    video, bag = recorded
    rig = load_rope_rig()
    rollout = RopeRollout(RopeTrial(rig, "search", SHIPPED, SEED))
    expected = rollout.run(0, draw_start(rig, SEED, 0)).actions
    actions = [conversions.decision_of(m).action for _, m in bag.messages([topics.ROPE_DECISION])]
    assert [list(action) for action in actions] == [list(action) for action in expected]
    places = [[d.place for action in each for d in action.values()] for each in (actions, expected)]
    np.testing.assert_allclose(*places, atol=1e-6)
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] == bag.count(topics.COLOR)


def test_a_replay_makes_the_recorded_decisions(recorded, ved, tmp_path):
    """Only as far as the first one, since the rest of the bag would take long."""
    bag = recorded[1]
    _, decision = next(bag.messages([topics.ROPE_DECISION]))
    inputs = (topics.LAUNCH_NOTE, topics.CAMERA_INFO, topics.COLOR, topics.ROPE_DECISION)
    with EpisodeWriter(tmp_path / "start", bag.any_rig) as start:
        for time, topic, data in bag.serialized(inputs):
            stamp = (
                messages.stamp_of(messages.deserialize(topic, data)) if topic != inputs[0] else 0
            )
            if stamp < messages.stamp_of(decision) + 0.25:
                start.write_serialized(time, topic, data)
    ved("launch", "replay", f"bag:={start.path}", f"record:={tmp_path}")
    assert [m for _, m in Episode(tmp_path / "episode_0000").messages(inputs[3:])] == [decision]


def test_the_diagnosis_sees_the_drags_arrive_and_where_another_planner_differs(recorded):
    same, other = (diagnose_bag(recorded[1].path, n).as_json() for n in ("search", "random"))
    assert (same["outcome"], same["comparison"]["differing"]) == ("succeeded", [])
    assert other["comparison"]["differing"] == [0]
    assert max(drag["missed_mm"] for drag in same["rope"]["drags"]) < 30
    assert same["latency_ms"].keys() >= {"rope_detector", "subgoal_planner"}


def test_rviz_shows_topics_that_the_graph_has(recorded):
    displays = read_yaml(CONFIG / "rope.rviz")["Visualization Manager"]["Displays"][1:]
    shown = {(d.get("Topic") or d["Description Topic"])["Value"] for d in displays}
    offered = [topics.COLOR, *map(topics.ROBOT_DESCRIPTION.of, ("left", "right"))]
    assert all(recorded[1].count(topic) for topic in offered)
    assert shown == {topic.absolute_name for topic in (*offered, topics.ROPE_MARKERS)}


def test_markers_hold_keypoints_subgoal_reach_and_drags(recorded):
    from rclpy.serialization import deserialize_message
    from visualization_msgs.msg import MarkerArray

    from ved_dlo_planner.nodes.markers import serialized_markers
    from ved_dlo_planner.sketch import sketch

    bag = recorded[1]
    state = conversions.sighting_of(next(bag.messages([topics.ROPE_STATE]))[1]).state
    decision = conversions.decision_of(next(bag.messages([topics.ROPE_DECISION]))[1])
    data = serialized_markers(sketch(bag.any_rig, state, decision), 0.01)
    markers = deserialize_message(data, MarkerArray).markers
    points = {marker.ns: [(point.x, point.y) for point in marker.points] for marker in markers}
    np.testing.assert_allclose(points["keypoints"], state.rope)
    np.testing.assert_allclose(points["subgoal"], decision.subgoal)
    last = [*decision.action.values()][-1]
    np.testing.assert_allclose(points["drags"][:2], [last.pick, last.place])
    np.testing.assert_allclose(np.hypot(*np.subtract(points["reach"], (0.3, -0.1)).T), 0.45)


def test_the_detector_undoes_a_cameras_lens(tmp_path):
    import rclpy

    from ved_perception.nodes.rope_detector import RopeDetectorNode

    rig, coefficients = load_rope_rig(), np.array([-0.25, 0, 0, 0, 0])
    truth = draw_start(rig, SEED, 0)
    frame = render_scene(rig, truth, np.random.default_rng(0))
    matrix, size = camera_matrix(frame.intrinsics), frame.depth.shape[::-1]
    maps = cv2.initInverseRectificationMap(matrix, coefficients, None, matrix, size, cv2.CV_32FC1)
    sent = messages.frame_messages(
        replace(frame, color=cv2.remap(frame.color, *maps, cv2.INTER_LINEAR))
    )
    sent[topics.CAMERA_INFO] = replace(sent[topics.CAMERA_INFO], d=coefficients)

    settings = {"/**": {"ros__parameters": {"rig": rig.model_dump_json()}}}
    (tmp_path / "settings.yaml").write_text(json.dumps(settings))
    rclpy.init(args=["--ros-args", "--params-file", str(tmp_path / "settings.yaml")])
    node, states = RopeDetectorNode(), []
    try:
        node.subscribe(topics.ROPE_STATE, states.append)
        node.advertise(*sent)
        node.every(0.5, lambda: node.publish(sent))
        node.wait_for(lambda: states, 300, "a rope state")
    finally:
        node.close()
        node.destroy_node()
        rclpy.shutdown()
    found = conversions.sighting_of(states[0]).state.rope
    assert min(np.abs(rope - truth.rope).max() for rope in (found, found[::-1])) < 0.003


@pytest.mark.parametrize(
    ("argument", "message"),
    [("planner:=best", "neither a file nor a planner"), ("policy:=x", "Unknown launch argument")],
)
def test_a_wrong_argument_is_refused(argument, message, ved):
    assert message in ved("launch", "rope", argument, status=2).stderr
