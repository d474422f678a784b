"""The replay's graph as a list, and what its player sends. test_launch.py runs it."""

import json

import numpy as np
import pytest

from ved_bringup.graph import make_graph
from ved_core import messages, topics
from ved_core.assembly import ObservationAssembler
from ved_core.episodes import EpisodeWriter
from ved_core.errors import ConfigError, DataError
from ved_core.frames import Frame, GripperState, Intrinsics, Observation
from ved_core.launch_note import LaunchNote
from ved_perception.bags.run import open_run
from ved_policy.shipped import find_model

OBSERVED = topics.observed(gripper=True, joints=True)


def observation(stamp):
    images = np.zeros((2, 2, 3), np.uint8), np.ones((2, 2), np.uint16)
    frame = Frame(stamp, *images, Intrinsics(2, 2, 1, 1, 1, 1))
    return Observation(frame, GripperState(np.eye(4), 0.01), np.full(6, stamp))


@pytest.fixture
def bag(rig, tmp_path):
    """Two seconds, with the note that a launch with its own model and seed leaves."""
    (model := tmp_path / "mine.safetensors").write_bytes(find_model("rotate_plate").read_bytes())
    given = {"policy": str(model), "seed": "7", "mask": "none", "record": str(tmp_path)}
    (recorder,) = (n for n in make_graph("policy", given).nodes if n.name == "recorder")
    with EpisodeWriter(tmp_path / "bag", rig) as episode:
        note = messages.make("std_msgs/String", recorder.parameters["note"])
        episode.write(100, {topics.LAUNCH_NOTE: note})
        for step in range(20):
            episode.write_observation(observation(100 + step / 10))
    return episode.path


def parameters(bag, **given):
    return {n.name: n.parameters for n in make_graph("replay", {"bag": str(bag), **given}).nodes}


def test_a_replay_has_no_arm_and_takes_the_recorded_model_seed_and_mask(bag, capsys):
    nodes = parameters(bag)
    assert nodes.keys() == {"canonicalizer", "policy", "player"}
    policy = nodes["policy"]
    assert (policy["model"], policy["seed"]) == (str(bag.with_name("mine.safetensors")), 7)
    assert (nodes["canonicalizer"]["mask"], capsys.readouterr().err) == (False, "")
    other = parameters(bag, policy="rotate_plate", seed="0")
    assert (other["policy"]["seed"], other["canonicalizer"]["mask"]) == (0, True)


def test_a_model_that_has_changed_or_gone_is_named(bag, capsys):
    model = bag.with_name("mine.safetensors")
    model.write_bytes(model.read_bytes()[:-4] + b"\x01\x02\x03\x04")
    parameters(bag)
    assert "has changed since the run" in capsys.readouterr().err
    model.unlink()
    with pytest.raises(ConfigError, match=r"mine\.safetensors.*policy:="):
        parameters(bag)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"arm": "ur"}, "Unknown launch argument 'arm'"),
        ({"robot_ip": "127.0.0.2"}, "Unknown launch argument 'robot_ip'"),
        ({"planner": "random"}, "not for a policy's run"),
        ({"loop": "true", "record": "out"}, "takes no record"),
        ({"player": "external", "offset": "1"}, "up to `ros2 bag play`"),
        ({"offset": "-1"}, "offset"),
    ],
)
def test_a_wrong_argument_is_refused(given, message, bag):
    with pytest.raises(ConfigError, match=message):
        parameters(bag, **given)


def test_a_note_from_a_later_release_is_read():
    note = LaunchNote.parse(json.loads('{"arguments": {"seed": "3"}, "colour": "red"}'), "")
    assert note.seed == 3


def test_a_bag_with_no_camera_lists_what_it_holds(reference_data):
    with pytest.raises(DataError, match=r"(?s)has no /camera.*/topic \(std_msgs/msg/String"):
        parameters(reference_data / "bags/talker_sqlite3")


def test_an_offset_skips_frames_but_keeps_the_states_just_before(bag):
    with open_run(bag) as run:
        played = list(run.played(OBSERVED, 1.5))
        with pytest.raises(ConfigError, match="after the bag's last frame"):
            list(run.played(OBSERVED, 2.5))
    first = {topic: time for time, topic, _ in reversed(played)}
    assert (first[topics.COLOR], first[topics.JOINT_STATES]) == pytest.approx((101.5, 101.0))
    assert played[0][1] == topics.CAMERA_INFO


@pytest.mark.parametrize("images_first", [True, False])
def test_a_frame_of_the_next_round_waits_for_its_own_state(images_first):
    assembler = ObservationAssembler(gripper=False, joints=True)

    def add(stamp, angle):
        joints = messages.joints_message(stamp, messages.ARM_JOINTS, [angle] * 6)
        parts = [messages.frame_messages(observation(stamp).frame), {topics.JOINT_STATES: joints}]
        for part in parts if images_first else reversed(parts):
            for topic, message in part.items():
                assembler.add(topic, message)
                yield from (assembler.observe(*pair).joints[0] for pair in assembler.ready())

    rounds = [(8.0, 1), (8.1, 2), (5.0, 3), (5.1, 4)]
    assert [angle for each in rounds for angle in add(*each)] == [1, 2, 3, 4]
