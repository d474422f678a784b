"""The simulated hand, from its picture to the clouds that training takes."""

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from ved_core import topics
from ved_core.cloud_config import CloudConfig
from ved_core.episodes import Episode
from ved_core.errors import DataError
from ved_core.motion import separation
from ved_core.poses import HALF_TURN, invert
from ved_perception.hand.episode import read_landmarks, write_hand_episode
from ved_policy.training.demonstrations import cache_episodes, load_demonstration
from ved_sim.hand.demonstration import HandDemonstration


@pytest.fixture(scope="module")
def hand(sim):
    return HandDemonstration(sim, 0, 0)


@pytest.fixture(scope="module")
def episode(hand_demonstrations):
    return Episode(hand_demonstrations / "episode_0000")


def clouds(episode, embodiment):
    crop = episode.rig.workspace
    config = CloudConfig(
        frame="base", crop=crop, voxel_size=0.01, table_margin=0.008, embodiment=embodiment
    )
    return load_demonstration(*cache_episodes([episode], config, jobs=1))


def above_dish(demonstration):
    """Return how many points of each cloud are higher than anything but a hand can be."""
    steps = range(len(demonstration))
    return np.array([(demonstration.scene(step)[:, 2] > 0.035).sum() for step in steps])


def test_the_picture_shows_the_hand_just_in_front_of_its_landmarks(hand):
    view = hand.view(hand.duration / 2 + 0.03)
    u, v = view.pixels.round().astype(int).T
    assert view.mask[v, u].all()
    seen = view.frame.depth[v, u] / 1000
    assert 0.005 < np.median((view.landmarks[:, 2] - seen)[seen > 0]) < 0.04


def test_an_episode_is_standard_messages_with_no_robot(episode):
    with AnyReader([episode.path]) as reader:
        counts = {name: topic.msgcount for name, topic in reader.topics.items()}
        masks = [c for c in reader.connections if c.topic == "/hand/mask"]
        connection, _, data = next(reader.messages(masks))
        mask = reader.deserialize(data, connection.msgtype)
    assert {"/hand/landmarks", "/gripper/pose", "/gripper/width_command"} < counts.keys()
    assert "/joint_states" not in counts
    assert len(set(counts.values())) == 1
    assert (mask.encoding, set(mask.data)) == ("mono8", {0, 255})


def test_the_landmarks_have_5_mm_of_noise(hand, episode):
    _, landmarks = read_landmarks(episode)
    # Slowing may repeat frames, but not at the start.
    errors = landmarks[:10] - [hand.landmarks(seconds) for seconds in hand.times()[:10]]
    assert np.nanstd(errors) == pytest.approx(0.005, rel=0.15)


def test_the_poses_agree_with_the_clouds_whatever_the_calibration_s_error(hand, episode):
    demonstration = clouds(episode, "mask+cer")
    seen_from_true = demonstration.base_from_camera[0] @ invert(hand.base_from_camera)
    truth = [seen_from_true @ hand.gripper(seconds).pose for seconds in hand.times()]
    errors = [
        min(separation(pose, true @ turn) for true in truth for turn in (np.eye(4), HALF_TURN))[0]
        for pose in demonstration.poses
    ]
    assert 0.0003 < np.median(errors) < 0.0025


@pytest.mark.parametrize("embodiment", ["raw", "cer", "mask", "mask+cer"])
def test_only_masked_clouds_lose_the_hand(episode, embodiment):
    counts = above_dish(clouds(episode, embodiment))
    assert counts.max() == 0 if "mask" in embodiment else counts.min() > 100


def test_a_frame_with_no_mask_does_not_leak_the_hand(hand, rig, tmp_path):
    views = [hand.view(seconds) for seconds in hand.times()[:6]]
    stamps, landmarks = hand.times()[:6], np.array([view.landmarks for view in views])
    masks = [None, views[1].mask, views[2].mask, None, views[4].mask & False, views[5].mask]
    landmarks[3] = np.nan

    def write(name, masks):
        pairs = zip((view.frame for view in views), masks, strict=True)
        write_hand_episode(tmp_path / name, rig, stamps, landmarks, hand.base_from_camera, pairs)
        return Episode(tmp_path / name)

    episode = write("gaps", masks)
    assert above_dish(clouds(episode, "mask")).tolist() == [0] * 6
    assert np.isnan(read_landmarks(episode)[1][:, 0, 0]).nonzero()[0].tolist() == [3]
    with pytest.raises(DataError, match="empty in every frame"):
        clouds(write("unmasked", [None] * 6), "mask")
    with pytest.raises(DataError, match="never overwritten"):
        write("gaps", masks)
    with pytest.raises(DataError, match="The mask is 2x2"):
        write("small", [*masks[:5], np.ones((2, 2), bool)])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gaps", "unmasked"]


def test_a_raw_recording_holds_the_camera_alone(hand, tmp_path, monkeypatch):
    monkeypatch.setattr(hand, "person", hand.person)
    hand.face_camera()
    index_knuckle, little_knuckle = np.linalg.norm(hand.landmarks(hand.duration)[[5, 17]], axis=1)
    assert index_knuckle < little_knuckle
    monkeypatch.setattr(hand, "duration", 0.2)
    hand.record(tmp_path / "raw")
    recording = Episode(tmp_path / "raw")
    assert recording.camera_only
    assert (recording.count(topics.DEPTH), recording.count(topics.HAND_MASK)) == (7, 0)
