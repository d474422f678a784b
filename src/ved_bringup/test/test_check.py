"""`ved check DIR`, on simulated demonstrations with one defect put into each."""

import json
import shutil
from dataclasses import dataclass, replace

import numpy as np
import pytest
from typer.testing import CliRunner

from ved_bringup.cli import app
from ved_core import messages, topics
from ved_core.episodes import Episode, EpisodeWriter
from ved_core.errors import ConfigError, DataError
from ved_core.frames import Frame, Intrinsics
from ved_core.playback import read_frames
from ved_core.poses import HALF_TURN, make_pose
from ved_perception.checking.folder import check_episode
from ved_perception.hand.episode import read_landmarks
from ved_perception.hand.landmarks import is_tracked

# Defective copies keep every fourth pixel, so that they are quick to write.
SHRINK = 4


@dataclass
class Take:
    stamps: np.ndarray
    frames: list
    masks: np.ndarray
    landmarks: np.ndarray
    poses: np.ndarray
    widths: np.ndarray

    def write(self, path, rig, gripper=True):
        with EpisodeWriter(path, rig) as episode:
            for i, stamp in enumerate(self.stamps):
                pose = messages.pose_message(stamp, make_pose(rotation=self.poses[i, :3, :3]))
                place = pose.pose.position
                place.x, place.y, place.z = self.poses[i, :3, 3]
                hand = make_pose(self.landmarks[i])[: 21 * is_tracked(self.landmarks[i])]
                head = messages.header(stamp, topics.CAMERA_FRAME)
                labels = {
                    topics.GRIPPER_POSE: pose,
                    topics.GRIPPER_WIDTH: messages.width_message(stamp, self.widths[i]),
                    topics.HAND_MASK: messages.mask_message(stamp, self.masks[i]),
                    topics.HAND_LANDMARKS: messages.make(
                        "geometry_msgs/PoseArray", head, messages.pose_messages(hand)
                    ),
                }
                episode.write(stamp, labels if gripper else {})
                episode.write(stamp, messages.frame_messages(replace(self.frames[i], stamp=stamp)))
        return path


@pytest.fixture(scope="module")
def original(hand_demonstrations):
    episode, small = Episode(hand_demonstrations / "episode_0000"), np.s_[::SHRINK, ::SHRINK]

    def read(topic, convert):
        return np.array([convert(message) for _, message in episode.messages([topic])])

    def shrunk(frame):
        camera = Intrinsics(160, 120, *np.divide(frame.intrinsics.pinhole, SHRINK))
        return Frame(0, frame.color[small].copy(), frame.depth[small].copy(), camera)

    stamps, landmarks = read_landmarks(episode)
    return Take(
        stamps,
        [shrunk(frame) for frame in read_frames(episode)],
        read(topics.HAND_MASK, lambda image: messages.mask_of(image)[small].copy()),
        landmarks,
        read(topics.GRIPPER_POSE, lambda message: messages.pose_of(message.pose)),
        read(topics.GRIPPER_WIDTH, messages.width_of),
    )


@pytest.fixture
def take(original):
    return Take(*(values.copy() for values in vars(original).values()))


def found(take, rig, tmp_path):
    problems = check_episode(take.write(tmp_path / "episode", rig)).problems
    return [(problem.kind, problem.frames) for problem in problems]


def run(*arguments, status):
    result = CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout


def test_clean_demonstrations_pass(demonstrations, hand_demonstrations, take, rig, tmp_path):
    report = json.loads(run(hand_demonstrations, "--json", "--jobs", 1, status=0))
    assert report == {"episodes": 1, "sound": 1, "frames": len(take.stamps), "problems": []}
    assert run(demonstrations / "episode_0000", status=0) == "1 of 1 episodes are sound.\n"
    assert found(take, rig, tmp_path) == []


def test_a_long_loss_of_the_hand_is_found_and_a_short_one_is_not(take, rig, tmp_path):
    tracked = np.flatnonzero(is_tracked(take.landmarks))
    first, last = tracked[20] + 1, tracked[28] - 1
    take.landmarks[first : last + 1] = take.landmarks[tracked[40:42]] = np.nan
    assert found(take, rig, tmp_path) == [("lost", (first, last))]


def test_a_hand_that_is_often_lost_is_found(take, rig, tmp_path):
    take.landmarks[np.flatnonzero(is_tracked(take.landmarks))[::3]] = np.nan
    assert ("lost", None) in found(take, rig, tmp_path)


def test_a_mask_on_something_else_is_found(take, rig, tmp_path):
    frame = np.flatnonzero(is_tracked(take.landmarks))[30]
    take.masks[frame] = False
    take.masks[frame, -20:, :20] = True
    assert found(take, rig, tmp_path) == [("lost", (frame, frame))]


def test_a_silent_camera_a_blind_frame_and_a_missing_pose_are_found(take, rig, tmp_path):
    take.frames[5] = replace(take.frames[5], depth=np.zeros((120, 160), np.uint16))
    take.stamps[10:] += 1
    take.poses[20:22, 0, 3] = np.nan
    expected = [("lost", (5, 5)), ("lost", (10, 10)), ("lost", (20, 21))]
    assert found(take, rig, tmp_path) == expected


def test_a_leap_of_the_landmarks_is_found(take, rig, tmp_path):
    tracked = is_tracked(take.landmarks)
    frame = 30 + np.argmax(tracked[29:-2] & tracked[30:-1] & tracked[31:])
    take.landmarks[frame] *= 1.3
    assert found(take, rig, tmp_path) == [("jump", (frame, frame + 1))]


def test_a_flip_and_a_jump_of_the_gripper_are_found(take, rig, tmp_path):
    take.poses[10:] = take.poses[10:] @ HALF_TURN
    take.poses[30, 2, 3] += 0.08
    assert {("jump", (10, 10)), ("jump", (30, 31))} <= set(found(take, rig, tmp_path))


def test_poses_outside_the_workspace_are_found(take, rig, tmp_path):
    ceiling = take.poses[:, 2, 3].max() - 0.02
    rig = rig.replace(workspace={"low": rig.workspace.low, "high": (0.8, 0.4, ceiling)})
    problems = found(take, rig, tmp_path)
    assert {kind for kind, _ in problems} == {"outside"}
    frames = [frame for _, (first, last) in problems for frame in range(first, last + 1)]
    assert frames == np.flatnonzero(take.poses[:, 2, 3] > ceiling).tolist()


def test_poses_in_the_table_are_found(take, rig, tmp_path):
    take.poses[:, 2, 3] -= 0.02
    ((kind, (first, last)),) = found(take, rig, tmp_path)
    assert kind == "table"
    assert list(range(first, last + 1)) == np.flatnonzero(take.poses[:, 2, 3] < 0).tolist()


def test_poses_beyond_a_small_arm_are_found(take, rig, tmp_path):
    # A UR3e reaches half a metre.
    take.poses[:, :2, 3] = (0.7, 0)
    rig = rig.replace(arm=rig.arm.replace(model="ur3e"))
    assert ("reach", (0, len(take.stamps) - 1)) in found(take, rig, tmp_path)


@pytest.mark.parametrize("what", ["depth", "positions", "widths", "landmarks"])
def test_millimetres_are_found(what, take, rig, tmp_path):
    if what == "depth":
        take.frames = [replace(f, depth=f.depth.astype(np.float32)) for f in take.frames]
    else:
        values = take.poses[:, :3, 3] if what == "positions" else getattr(take, what)
        values *= 1000
    assert {kind for kind, _ in found(take, rig, tmp_path)} == {"units"}


def test_a_camera_that_was_raised_is_found(take, rig, tmp_path):
    take.frames = [replace(f, depth=(1.1 * f.depth).astype(np.uint16)) for f in take.frames]
    assert found(take, rig, tmp_path) == [("table", (0, len(take.stamps) - 1))]


def test_an_idle_stretch_is_found(take, rig, tmp_path):
    frames = np.insert(np.arange(len(take.stamps)), 8, [8] * 20)
    take.landmarks[8] = take.landmarks[8 + np.argmax(is_tracked(take.landmarks[8:]))]
    arrays = (values[frames] for values in (take.masks, take.landmarks, take.poses, take.widths))
    paused = Take(0.1 * np.arange(len(frames)), [take.frames[i] for i in frames], *arrays)
    assert found(paused, rig, tmp_path) == [("idle", (8, 28))]


def test_unreadable_episodes_are_named_and_the_others_go_on(take, rig, tmp_path):
    good = take.write(tmp_path / "episode_0004", rig)
    cut, garbled, bare = (shutil.copytree(good, tmp_path / f"episode_000{i}") for i in range(3))
    bag = next(cut.glob("*.mcap"))
    bag.write_bytes(bag.read_bytes()[:100_000])
    (garbled / "metadata.yaml").write_text("[")
    (bare / "metadata.yaml").unlink()
    take.write(tmp_path / "episode_0003", rig, gripper=False)

    report = json.loads(run(tmp_path, "--json", "--jobs", 1, status=1))
    assert (report["episodes"], report["sound"]) == (5, 1)
    assert [(problem["episode"][-1], problem["kind"]) for problem in report["problems"]] == [
        *zip("0123", ["damaged"] * 3 + ["unlabelled"], strict=True)
    ]


def test_the_text_names_the_episode_and_the_frames(take, rig, tmp_path):
    take.widths[12:15] = 40
    take.write(tmp_path / "mine", rig)
    assert run(tmp_path, status=1).startswith("mine, frames 12-14 (1.2 s), units: The width is 40.")


def test_an_empty_folder_and_a_rig_s_options_are_mistakes(tmp_path):
    with pytest.raises(DataError, match="holds no episodes"):
        run(tmp_path, status=2)
    with pytest.raises(ConfigError, match="for a rig file"):
        run(tmp_path, "--at", 1, status=2)
