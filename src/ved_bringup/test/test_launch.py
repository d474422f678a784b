"""Whole launches, through `ved launch`."""

import re
import shutil
import signal
import subprocess
from dataclasses import astuple
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import psutil
import pytest

from ved_core import messages, topics
from ved_core.episodes import Episode
from ved_core.rig import SIMULATED_RIG
from ved_experiments.bag_diagnosis.report import diagnose_bag
from ved_experiments.rollout import Rollout
from ved_experiments.trial import Trial
from ved_policy.shipped import find_model
from ved_policy.training.demonstrations import cache_episodes, load_demonstration
from ved_policy.training.recipe import make_recipe

conversions = pytest.importorskip(
    "ved_ros.conversions", reason="ROS 2 is not set up", exc_type=ImportError
)


def chunks_in(bag):
    return [conversions.chunk_of(m) for _, m in Episode(bag).messages([topics.ACTION_CHUNK])]


@pytest.fixture(scope="module")
def demo(ved, tmp_path_factory):
    """Return the output of the demo, and its video and bag."""
    folder = tmp_path_factory.mktemp("runs") / "mes éssais"
    output = ved("launch", "rotate_plate", f"record:={folder}").stdout
    return output, *(Path(re.search(f"{name}: (.*)", output)[1]) for name in ("Video", "Bag"))


def test_the_demo_turns_the_plate_and_leaves_a_video_and_a_bag(demo, rig):
    output, video, bag = demo
    assert "1 of 1 episodes succeeded" in output
    frames = round(10 * float(re.search(r"after ([\d.]+) s", output)[1])) + 1
    assert (
        Episode(bag).count(topics.DEPTH) == imageio_ffmpeg.count_frames_and_secs(video)[0] == frames
    )
    (folder,) = cache_episodes([Episode(bag)], make_recipe("lite", rig).cloud)
    assert len(load_demonstration(folder)) == frames


def test_the_graph_in_lockstep_does_what_evaluation_does(demo, rig):
    expected = []
    rollout = Rollout(Trial("rotate_plate", find_model("rotate_plate"), rig))
    rollout.run(0, lambda frame, cloud, chunk: expected.append(chunk))
    recorded = chunks_in(demo[2])[:-1]
    assert [chunk.stamp for chunk in recorded] == pytest.approx([chunk.stamp for chunk in expected])
    np.testing.assert_allclose([c.poses for c in recorded], [c.poses for c in expected], atol=1e-4)


def test_replaying_a_bag_gives_its_chunks(demo, ved, tmp_path):
    ved("launch", "replay", f"bag:={demo[2]}", f"record:={tmp_path}")
    replayed, recorded = chunks_in(tmp_path / "episode_0000"), chunks_in(demo[2])
    np.testing.assert_allclose([c.poses for c in replayed], [c.poses for c in recorded], atol=1e-6)


def test_a_looping_replay_repeats_its_chunks_and_tf_until_an_arm_appears(demo, ved):
    import rclpy

    from ved_ros.node import Node

    recorded = chunks_in(demo[2])[-4:]
    offset = recorded[0].stamp - chunks_in(demo[2])[0].stamp
    rclpy.init()
    node, heard = (
        Node("viewer"),
        {t: [] for t in (topics.ACTION_CHUNK, topics.TF, topics.TF_STATIC)},
    )
    for topic, values in heard.items():
        node.subscribe(topic, values.append)
    arguments = ("launch", "replay", f"bag:={demo[2]}", "loop:=true", f"offset:={offset}")
    with ved.start(*arguments, stderr=subprocess.PIPE) as launch:
        try:
            node.wait_for(lambda: len(heard[topics.ACTION_CHUNK]) >= 12, 300, "three rounds")
            node.advertise(topics.DRIVER_COMMAND)
            errors = launch.communicate(timeout=120)[1]
        finally:
            launch.terminate()
            node.destroy_node()
            rclpy.shutdown()
    assert (launch.returncode, b"a replay must not reach it" in errors) == (2, True)
    replayed = [conversions.chunk_of(m).poses for m in heard[topics.ACTION_CHUNK][:12]]
    np.testing.assert_allclose(replayed, [c.poses for c in recorded] * 3, atol=1e-6)

    def edges_at(all_tf, stamp):
        at = [m for m in all_tf if abs(messages.stamp_of(m.transforms[0]) - stamp) < 1e-6]
        return [[astuple(edge.transform.rotation)[:4] for edge in m.transforms] for m in at]

    original = [m for _, m in Episode(demo[2]).messages([topics.TF])]
    again = edges_at(heard[topics.TF], recorded[0].stamp)
    np.testing.assert_allclose(again[:2], edges_at(original, recorded[0].stamp)[:1] * 2, atol=1e-9)
    children = [edge.child_frame_id for m in heard[topics.TF_STATIC] for edge in m.transforms]
    assert min(map(children.count, (topics.CAMERA_FRAME, topics.GRIPPER_FRAME))) >= 2


def test_the_demos_diagnosis_finds_no_fault_and_its_model_agrees(demo):
    figures = diagnose_bag(demo[2], "rotate_plate").as_json()
    assert (figures["outcome"], figures["guard_stops"]) == ("succeeded", [])
    assert not any(problem["serious"] for problem in figures["problems"])
    assert max(figures["comparison"]["distances_mm"]) < 0.01
    assert figures["tracking_error_mm"]["median"] < 1
    assert all(figures["latency_ms"][stage]["median"] > 0 for stage in ("canonicalizer", "policy"))


def test_real_frames_give_clouds_and_chunks(ved, xarm_bag, tmp_path):
    bag, rig_file = xarm_bag
    arguments = ("launch", "policy", "camera:=bag", "arm:=none", f"bag:={bag}")
    assert "has no /joint_states" in ved(*arguments, status=2).stderr
    ved(*arguments, "mask:=none", f"rig:={rig_file}", f"record:={tmp_path / 'out'}")
    recording = tmp_path / "out/episode_0000"
    clouds = [messages.points_of(m) for _, m in Episode(recording).messages([topics.CLOUD])]
    assert [len(cloud) > 1000 for cloud in clouds] == [True, True]
    assert [len(chunk) for chunk in chunks_in(recording)] == [20, 20]


def test_someone_elses_best_effort_camera_gives_chunks(ved, demo):
    import rclpy
    from rclpy.qos import qos_profile_sensor_data as best_effort
    from sensor_msgs.msg import Image

    from ved_ros.node import Node

    rclpy.init()
    node, chunks, observed = Node("camera"), [], topics.observed(gripper=True, joints=True)
    node.subscribe(topics.ACTION_CHUNK, chunks.append)
    images = {
        t: node.create_publisher(Image, t.name, best_effort) for t in (topics.COLOR, topics.DEPTH)
    }
    node.advertise(*(topic for topic in observed if topic not in images))
    with ved.start(
        "launch", "policy", "camera:=external", "arm:=none", f"rig:={SIMULATED_RIG}"
    ) as launch:
        node.spin_until(
            lambda: node.has_subscribers(topics.JOINT_STATES) and node.count_subscribers("cloud"),
            300,
        )
        for _, topic, data in Episode(demo[2]).serialized(observed):
            images[topic].publish(data) if topic in images else node.publish_serialized(topic, data)
            node.spin_until(lambda: False, 0.005)
        launch.terminate()
    node.destroy_node()
    rclpy.shutdown()
    assert sum(len(chunk.poses) == 20 for chunk in chunks) > 5


def test_a_crop_that_leaves_no_points_fails_the_launch(ved, demo, rig, tmp_path):
    far = rig.replace(camera={"base_from_camera": {"position": (5, 5, 5)}})
    (tmp_path / "rig.yaml").write_text(far.model_dump_json())
    arguments = ("camera:=bag", "arm:=none", f"bag:={demo[2]}", f"rig:={tmp_path / 'rig.yaml'}")
    errors = ved("launch", "policy", *arguments, f"record:={tmp_path}", status=2).stderr
    assert "leaves no points" in errors
    verdict = diagnose_bag(tmp_path / "episode_0000").verdict
    assert (verdict.headline, "leaves no points" in verdict.detail) == (
        "The cloud was empty from 0.0 s on.",
        True,
    )


def test_a_failed_episode_fails_the_launch(ved, rig, tmp_path):
    cramped = rig.replace(workspace=rig.workspace.replace(low=(0.15, -0.4, 0.1)))
    (tmp_path / "rig.yaml").write_text(cramped.model_dump_json())
    arguments = (f"rig:={tmp_path / 'rig.yaml'}", "episodes:=2", f"record:={tmp_path}")
    output = ved("launch", "policy", *arguments, status=1).stdout
    assert output.count("outside the workspace") == 2
    figures = diagnose_bag(tmp_path / "episode_0001").as_json()
    assert (figures["cause"], len(figures["guard_stops"])) == ("guard", 1)
    assert "outside the workspace" in figures["verdict"]


@pytest.mark.parametrize(
    ("victim", "number"),
    [("policy", signal.SIGKILL), (None, signal.SIGINT), (None, signal.SIGKILL)],
    ids=["a node dies", "interrupted", "the launch is killed"],
)
def test_no_process_outlives_a_launch(victim, number, ved):
    with ved.start("launch", "policy", "episodes:=50", stdout=subprocess.PIPE) as launch:
        assert b"Episode 0" in launch.stdout.readline()
        nodes = psutil.Process(launch.pid).children(recursive=True)
        assert sum(node.ppid() == launch.pid for node in nodes) == 5
        sockets = [socket for node in nodes for socket in node.net_connections()]
        victims = [n for n in nodes if f"ved_policy.nodes.{victim}" in n.cmdline()] or [launch]
        victims[0].send_signal(number)
        assert launch.wait(30) != 0
    alive = psutil.wait_procs(nodes, timeout=10)[1]
    assert [node for node in alive if node.status() != psutil.STATUS_ZOMBIE] == []
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}


@pytest.mark.skipif(not shutil.which("launch_test"), reason="ROS 2's launch_testing is missing")
@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parent.glob("launch/*.py")), ids=lambda p: p.stem
)
def test_under_launch_testing(file):
    subprocess.run(["launch_test", file], check=True, timeout=400)
