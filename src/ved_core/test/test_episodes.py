import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from ved_core import messages, topics
from ved_core.assembly import ObservationAssembler
from ved_core.episodes import Episode, EpisodeWriter
from ved_core.errors import DataError
from ved_core.files import whole
from ved_core.frames import Frame, GripperState, Intrinsics, Observation
from ved_core.poses import turned_about_z

ALL = topics.observed(gripper=True, joints=True)


def observation(stamp, dtype=np.uint16):
    rng = np.random.default_rng(0)
    color, depth = rng.integers(256, size=(4, 6, 3), dtype=np.uint8), rng.uniform(1, 9, (4, 6))
    frame = Frame(stamp, color, depth.astype(dtype), Intrinsics(6, 4, 5, 6, 2.5, 1.5))
    return Observation(frame, GripperState(turned_about_z((1, 2, 3), 0.5), 0.03), np.arange(6.0))


@pytest.fixture
def bag(rig, tmp_path):
    with EpisodeWriter(tmp_path / "episode", rig) as writer:
        writer.write_observation(observation(1.0))
    return writer.path


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_an_episode_gives_back_what_was_written(dtype, rig, tmp_path):
    written = observation(1_800_000_000.25, dtype)
    with EpisodeWriter(tmp_path / "episode", rig) as writer:
        writer.write_observation(written)
    episode, assembler = Episode(writer.path), ObservationAssembler(gripper=True, joints=True)
    for topic, message in episode.messages(ALL):
        assembler.add(topic, message)
    (read,) = (assembler.observe(*pair) for pair in assembler.ready())

    assert episode.rig == rig
    assert (read.frame.stamp, read.frame.intrinsics) == (1_800_000_000.25, written.frame.intrinsics)
    np.testing.assert_array_equal(read.frame.color, written.frame.color, strict=True)
    np.testing.assert_array_equal(read.frame.depth, written.frame.depth, strict=True)
    np.testing.assert_allclose(read.gripper.pose, written.gripper.pose, atol=1e-12)
    np.testing.assert_array_equal(read.joints, written.joints)


def test_another_reader_opens_an_episode_from_its_own_definitions(bag):
    with AnyReader([bag]) as reader:
        read = {c.topic: reader.deserialize(data, c.msgtype) for c, _, data in reader.messages()}
    assert read["/gripper/pose"].pose.position.z == 3
    assert read["/camera/camera/color/camera_info"].k.tolist() == [5, 0, 2.5, 0, 6, 1.5, 0, 0, 1]


def test_an_episode_is_never_overwritten(bag, rig):
    with pytest.raises(DataError, match="never overwritten"):
        EpisodeWriter(bag, rig)


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.99])
def test_a_truncated_episode_is_refused(bag, kept):
    (file,) = bag.glob("*.mcap")
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(DataError, match="truncated"):
        list(Episode(bag).messages(ALL))


def test_a_bag_with_no_camera_lists_what_it_holds(reference_data):
    with pytest.raises(DataError, match=r"has no .*image_raw.* holds .*/topic"):
        Episode(reference_data / "bags/talker_mcap").require(*ALL)


def add_all(assembler, by_topic):
    for topic, message in by_topic.items():
        assembler.add(topic, message)


def test_the_state_is_interpolated_to_the_images_stamp():
    assembler = ObservationAssembler(gripper=True, joints=False)
    add_all(assembler, messages.gripper_messages(1.0, GripperState(np.eye(4), 0.0)))
    add_all(assembler, messages.frame_messages(observation(1.025).frame))
    assert not assembler.ready()
    later = GripperState(turned_about_z((0.4, 0, 0), 0.8), 0.08)
    add_all(assembler, messages.gripper_messages(1.1, later))
    gripper = assembler.observe(*assembler.ready()[0]).gripper
    np.testing.assert_allclose(gripper.pose, turned_about_z((0.1, 0, 0), 0.2), atol=1e-9)
    assert gripper.width == pytest.approx(0.02)


def test_a_missing_gripper_pose_is_an_error():
    assembler = ObservationAssembler(gripper=True, joints=False)
    for stamp in (1.0, 2.0):
        add_all(assembler, messages.frame_messages(observation(stamp).frame))
    with pytest.raises(DataError, match="no gripper/pose"):
        assembler.observe(*assembler.ready()[0])


def test_padded_and_big_endian_images_are_decoded():
    def image(encoding, big, step, data):
        fields = (1, 1, encoding, big, step, np.array(data, np.uint8))
        return messages.make("sensor_msgs/Image", messages.header(0), *fields)

    assert messages.pixels_of(image("bgr8", 0, 4, [1, 2, 3, 99])).tolist() == [[[3, 2, 1]]]
    assert messages.pixels_of(image("16UC1", 1, 2, [1, 2])).tolist() == [[258]]


def test_a_clouds_colour_is_packed_as_rviz_reads_it():
    message = messages.cloud_message(0, "base_link", np.array([[1, 2, 3, 1.0, 0.2, 0]]))
    assert message.data[12:].view("<u4")[0] == 0xFF3300
    np.testing.assert_allclose(messages.points_of(message), [[1, 2, 3, 1, 0.2, 0]])


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def fail():
        with whole(path) as draft:
            draft.write_text("half")
            raise OSError("disk full")

    path = tmp_path / "model"
    path.write_text("old")
    with pytest.raises(OSError, match="disk full"):
        fail()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("model", "old")]
