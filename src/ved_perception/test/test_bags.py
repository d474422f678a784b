"""Bags as other people have them, written with rosbags and Humble's types."""

import io
import sqlite3
import struct
from dataclasses import replace

import mcap.reader
import mcap.writer
import numpy as np
import pytest
from PIL import Image
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from ved_core import messages, topics
from ved_core.assembly import ObservationAssembler
from ved_core.episodes import Episode, EpisodeWriter
from ved_core.errors import ConfigError, DataError
from ved_core.frames import Frame, Intrinsics, Observation
from ved_core.messages import ARM_JOINTS, make
from ved_core.playback import read_motions
from ved_core.poses import make_pose, turned_about_z
from ved_core.rope_rig import load_rope_rig
from ved_perception.bags.choices import Choices
from ved_perception.bags.importer import import_bag
from ved_perception.bags.reader import open_any_bag

HUMBLE = get_typestore(Stores.ROS2_HUMBLE)
COLOR = np.full((24, 32, 3), (200, 100, 20), np.uint8)
DEPTH = np.arange(500, 500 + 24 * 32, dtype=np.uint16).reshape(24, 32)
DEPTH[0, 0] = 0
FRAME = Frame(0, COLOR, DEPTH, Intrinsics(32, 24, 30, 31, 16, 12))
STAMPS = [100.05, 100.15, 100.25]


def encoded(pixels, kind):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


def camera(style="raw", namespace="/cam"):
    """Yield time, topic and message. The info is sent once, and after the first images."""
    for stamp in STAMPS:
        sent = messages.frame_messages(replace(FRAME, stamp=stamp))
        color, depth = f"{namespace}/rgb/image", f"{namespace}/depth_registered/image"
        if style == "raw":
            yield stamp, color, sent[topics.COLOR]
            yield stamp, depth, sent[topics.DEPTH]
            continue
        inverse = np.where(DEPTH, 10100 / np.maximum(DEPTH / 1000, 0.1) - 1009, 0).round()
        kind, data = {
            "16UC1": ("16UC1; compressedDepth png", bytes(12) + encoded(DEPTH, "png")),
            "32FC1": (
                "32FC1; compressedDepth",
                struct.pack("<iff", 0, 10100, -1009) + encoded(inverse.astype(np.uint16), "png"),
            ),
            "png": ("16UC1; png compressed ", encoded(DEPTH, "png")),
            "rvl": ("16UC1; compressedDepth rvl", bytes(80)),
        }[style]
        for name, text, payload in (
            (f"{color}/compressed", "rgb8; jpeg compressed bgr8", encoded(COLOR, "jpeg")),
            (f"{depth}/compressedDepth", kind, data),
        ):
            fields = (sent[topics.COLOR].header, text, np.frombuffer(payload, np.uint8))
            yield stamp, name, make("sensor_msgs/CompressedImage", *fields)
    yield 100.1, f"{namespace}/rgb/camera_info", sent[topics.CAMERA_INFO]


def joints(prefix="ur_", start=100.0, finger=0.0):
    """The first joint turns at 1 rad/s. Names are in the driver's order, not the chain's."""
    names = [prefix + name for name in ARM_JOINTS]
    for step in range(4):
        stamp = start + step / 10
        yield (
            stamp,
            "/joint_states",
            messages.joints_message(stamp, names[::-1], [0] * 5 + [step / 10]),
        )
        if finger is not None:
            yield (
                stamp,
                "/joint_states",
                messages.joints_message(stamp, [f"{prefix}finger_joint"], [finger]),
            )


def write_bag(path, *streams, storage="MCAP", compression="NONE"):
    writer, connections = Writer(path, version=8, storage_plugin=StoragePlugin[storage]), {}
    writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        for time, name, message in sorted((m for s in streams for m in s), key=lambda m: m[0]):
            kind = message.__msgtype__
            if name not in connections:
                connections[name] = writer.add_connection(name, kind, typestore=HUMBLE)
            writer.write(connections[name], round(time * 1e9), HUMBLE.serialize_cdr(message, kind))
    return path


@pytest.fixture
def imported(rig, tmp_path):
    def observations(bag, **choices):
        done = import_bag(bag, tmp_path / "out", rig, Choices(**choices))
        episode = Episode(done.episode)
        needs = {
            "gripper": bool(episode.count(topics.GRIPPER_POSE)),
            "joints": "joints" in done.sources,
        }
        assembler = ObservationAssembler(**needs)
        for topic, message in episode.messages(topics.observed(**needs)):
            assembler.add(topic, message)
        assert episode.rig == rig
        return [assembler.observe(*pair) for pair in assembler.ready()]

    return observations


@pytest.mark.parametrize(
    ("storage", "compression", "style"),
    [
        ("MCAP", "NONE", "raw"),
        ("MCAP", "MESSAGE", "32FC1"),
        ("SQLITE3", "NONE", "16UC1"),
        ("SQLITE3", "FILE", "png"),
    ],
)
def test_frames_and_state_come_through(storage, compression, style, imported, tmp_path):
    streams = (camera(style), joints())
    seen = imported(write_bag(tmp_path / "bag", *streams, storage=storage, compression=compression))
    assert [o.frame.stamp for o in seen] == pytest.approx(STAMPS)
    assert [o.joints[0] for o in seen] == pytest.approx([0.05, 0.15, 0.25])
    frame, gripper = seen[0].frame, seen[0].gripper
    np.testing.assert_allclose(frame.color, COLOR, atol=2)
    np.testing.assert_allclose(frame.depth * frame.depth_scale, DEPTH / 1000, atol=1e-4)
    assert (frame.intrinsics, gripper.width) == (FRAME.intrinsics, pytest.approx(0.085))
    # Stretched out, a UR5e's flange is at (0.8172, 0.2329), and the gripper is 0.163 further.
    assert np.hypot(*gripper.pose[:2, 3]) == pytest.approx(np.hypot(0.8172, 0.3959), abs=1e-3)


def test_humbles_sqlite_has_no_definitions_and_needs_no_metadata(imported, tmp_path):
    bag = write_bag(tmp_path / "bag", camera(), storage="SQLITE3")
    (bag / "metadata.yaml").unlink()
    with sqlite3.connect(bag / "bag.db3") as database:
        database.executescript(
            "DROP TABLE message_definitions; ALTER TABLE topics DROP COLUMN type_description_hash;"
            "UPDATE schema SET schema_version = 3, ros_distro = 'humble';"
        )
    database.close()
    for path in (bag, bag / "bag.db3"):
        assert [o.gripper for o in imported(path)] == [None] * 3


def test_the_gripper_comes_from_tf(imported, tmp_path):
    fixed = {("base_link", "rail"): turned_about_z((1, 0, 0), np.pi / 2)}
    tf = [(100, "/tf_static", messages.tf_message(0, fixed))]
    for step in range(4):
        moving = {("rail", "tool0"): make_pose((step / 10, 0, 0))}
        tf.append((100 + step / 10, "/tf", messages.tf_message(100 + step / 10, moving)))
    bag = write_bag(tmp_path / "bag", camera(), tf)
    with pytest.raises(DataError, match="Pass --width-joint or --width"):
        imported(bag)
    gripper = imported(bag, width=0.02)[1].gripper
    np.testing.assert_allclose([*gripper.pose[:3, 3], gripper.width], (1, 0.15, 0.163, 0.02))
    with pytest.raises(DataError, match=r"does not join 'hand' to 'base_link'.* rail, tool0"):
        imported(bag, width=0.02, flange_frame="hand")


def test_two_arms_go_to_their_sides(imported, tmp_path):
    bag = write_bag(tmp_path / "bag", camera(), joints("left_"), joints("right_", finger=0.81))
    episode = Episode(import_bag(bag, tmp_path / "two", load_rope_rig(), Choices()).episode)
    widths = [motion.widths[0] for motion in read_motions(episode, ["left", "right"]).values()]
    assert widths == pytest.approx([0.085, 0], abs=1e-3)
    with pytest.raises(DataError, match="--joint-prefix"):
        imported(bag)
    assert imported(bag, joint_prefix="right_")[0].gripper.width < 1e-3


def test_what_is_in_doubt_is_asked_and_nothing_is_left_behind(imported, tmp_path):
    two = write_bag(tmp_path / "two", camera(namespace="/a"), camera(namespace="/b"))
    unaligned = [
        (t, n, replace(m, header=messages.header(t, "depth_lens")) if "depth" in n else m)
        for t, n, m in camera()
    ]
    for bag, message in (
        (two, "Choose one of /a/rgb/image, /b/rgb/image with --color"),
        (write_bag(tmp_path / "rvl", camera("rvl")), "RVL is not read"),
        (write_bag(tmp_path / "unaligned", unaligned), "not aligned to colour"),
        (write_bag(tmp_path / "clocks", camera(), joints(start=50)), "stamped by one clock"),
    ):
        with pytest.raises(DataError, match=message):
            imported(bag)
    with pytest.raises(ConfigError, match="pass --rig"):
        import_bag(tmp_path / "rvl", tmp_path / "out", None, Choices())
    assert list((tmp_path / "out").iterdir()) == []
    assert len(imported(two, color="b/rgb/image")) == 3
    assert len(imported(tmp_path / "unaligned", aligned=True)) == 3


@pytest.mark.parametrize("options", [{"chunk_size": 200}, {"use_chunking": False}])
def test_mcap_is_read_as_its_own_library_reads_it(options, tmp_path):
    """With chunks, they overlap in time. Without, there is no index."""
    rng, path = np.random.default_rng(0), tmp_path / "bag.mcap"
    times = rng.permutation(500) if "chunk_size" in options else range(500)
    with path.open("wb") as file:
        writer = mcap.writer.Writer(file, **options)
        writer.start("ros2")
        schema = writer.register_schema("std_msgs/msg/String", "ros2msg", b"string data")
        channels = [writer.register_channel(f"/t{n}", "cdr", schema) for n in range(70)]
        for time in map(int, times):
            writer.add_message(channels[time % 70], time, rng.bytes(20), time)
        writer.finish()
    with path.open("rb") as file, open_any_bag(path) as bag:
        theirs = mcap.reader.make_reader(file).iter_messages(["/t1", "/t66"])
        expected = [(m.log_time / 1e9, channel.topic, m.data) for _, channel, m in theirs]
        expected = [each for each in expected if each[0] >= 100e-9]
        assert list(bag.serialized(["/t1", "/t66"], 100e-9)) == expected
        assert (len(expected), bag.counts.total()) == (12, 500)


def test_a_bag_that_lost_messages_is_refused(imported, tmp_path):
    bag = write_bag(tmp_path / "bag", camera())
    (bag / "bag.mcap").write_bytes((bag / "bag.mcap").read_bytes()[:2000])
    with pytest.raises(DataError, match="lacks 7 messages"):
        imported(bag)


@pytest.mark.parametrize("name", ["talker_mcap", "talker_sqlite3"])
def test_a_bag_with_no_camera_lists_what_it_holds(name, imported, reference_data):
    needs_and_holds = r"(?s)needs a colour image.*/topic \(std_msgs/msg/String, 10 messages\)"
    with pytest.raises(DataError, match=needs_and_holds):
        imported(reference_data / "bags" / name)


def test_a_recording_that_was_cut_off_becomes_a_whole_episode(rig, tmp_path):
    cut = EpisodeWriter(tmp_path / "episode_0000", rig)
    cut.write(1, {topics.TF_STATIC: messages.tf_message(0, {("a", "b"): np.eye(4)})})
    for stamp in STAMPS:
        cut.write_observation(Observation(replace(FRAME, stamp=stamp), None, None))
    cut.flush()
    cut.abandon()
    episode = Episode(import_bag(cut.path, tmp_path, None, Choices()).episode)
    assert (episode.path.name, episode.finished, episode.rig) == ("episode_0001", True, rig)
    assert (episode.count(topics.DEPTH), episode.count(topics.TF_STATIC)) == (3, 1)
    assert "transient_local" in (episode.path / "metadata.yaml").read_text()
