"""Runs that fail for known causes. The real executor and guard decide when the arm stops."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest
from rosbags.rosbag2 import Reader, StoragePlugin, Writer

from ved_core import messages, topics
from ved_core.chunks import ActionChunk
from ved_core.episode_folders import find_episodes
from ved_core.episodes import EpisodeWriter
from ved_core.errors import ConfigError, DataError, UnsafeMotion
from ved_core.frames import ArmState, Frame, GripperState, Intrinsics
from ved_core.launch_note import LaunchNote
from ved_core.messages import header, make
from ved_core.poses import make_pose
from ved_core.rope_rig import load_rope_rig
from ved_experiments.bag_diagnosis.report import diagnose_bag
from ved_robot.execution import Executor

conversions = pytest.importorskip(
    "ved_ros.conversions", reason="ROS 2 is not set up", exc_type=ImportError
)

START, TICK, BREAKS = 1.8e9, 0.05, 2.0
MARKUP = "<b id=name>$x_$</b>"


@dataclass
class Rehearsal:
    """A policy sweeps the gripper along y at 4 cm/s. From BREAKS seconds on, `fault` holds."""

    rig: object
    fault: str = ""
    scored: bool = True

    def record(self, path):
        executor = Executor(self.rig, TICK, 0.8, blame=lambda: "")
        joints, self._rng = np.array(self.rig.arm.home), np.random.default_rng(0)
        self._home, self._coming = executor.kinematics.gripper_pose(joints), []
        note = LaunchNote(arguments={"camera": "realsense"}, model_sha256="0", replan_period=0.8)
        with EpisodeWriter(path, self.rig.replace(simulated=False)) as self._bag:
            text = make("std_msgs/String", note.model_dump_json())
            self._bag.write(START, {topics.LAUNCH_NOTE: text})
            for tick in range(121):
                now = START + tick * TICK
                self._broken = self.fault if tick * TICK >= BREAKS or self.fault == "clock" else ""
                if tick % 2 == 0:
                    self._see(now)
                self._deliver(now, executor)
                if self._broken != "arm":
                    gripper = GripperState(executor.kinematics.gripper_pose(joints), 0.05)
                    self._bag.write(now, messages.gripper_messages(now, gripper))
                try:
                    state = ArmState(now, joints, 0.05, 95 * (self._broken == "force"))
                    command = executor.step(state)
                    joints = joints if self._broken == "blocked" else command.joints
                except UnsafeMotion:
                    pass
                self._say(now, executor.guard.fault, finished=tick == 120)
                if executor.guard.fault:
                    break
        return path

    def _see(self, now):
        broken, stamp = self._broken, now - 30 * (self._broken == "clock")
        if broken != "frozen":
            self._pixels = self._rng.integers(50, 200, (24, 32, 3), np.uint8)
        depth = self._pixels[..., 0].astype(np.uint16) * (0 if broken == "covered" else 5)
        frame = Frame(stamp, self._pixels, depth, Intrinsics(32, 24, 30, 30, 16, 12))
        images = messages.frame_messages(frame)
        if broken == "depth":
            del images[topics.DEPTH]
        if broken != "camera":
            self._later(now + 0.02, stamp, images)
        if broken in ("camera", "depth", "canonicalizer") or (broken == "slow" and self._is_busy()):
            return
        empty = broken in ("covered", "arm", "clock")
        cloud = messages.cloud_message(stamp, "base_link", np.zeros((0 if empty else 9, 6)))
        self._later(now + 0.03, stamp, {topics.CLOUD: cloud})
        times = now - START + 0.1 * np.arange(1, 21)
        poses = make_pose(np.outer(times, (0, 0.04, 0))) @ self._home
        chunk = ActionChunk.after(stamp, poses, np.full(20, 0.05))
        if broken != "policy":
            answer = conversions.chunk_message(ActionChunk.empty(stamp) if empty else chunk)
            self._later(
                now + 0.03 + (0.7 if broken == "slow" else 0.045),
                stamp,
                {topics.ACTION_CHUNK: answer},
            )

    def _is_busy(self):
        return any(topics.ACTION_CHUNK in sent for *_, sent in self._coming)

    def _later(self, time, stamp, by_topic):
        self._coming.append((time, stamp, by_topic))

    def _deliver(self, now, executor):
        for time, stamp, by_topic in sorted(self._coming, key=lambda each: each[0]):
            if time <= now:
                self._bag.write(time, by_topic)
                for topic in by_topic:
                    self._bag.write(
                        time, {topics.TIMING: messages.timing_message(topic, stamp, time)}
                    )
                if topics.ACTION_CHUNK in by_topic:
                    executor.offer(conversions.chunk_of(by_topic[topics.ACTION_CHUNK]))
        self._coming = [each for each in self._coming if each[0] > now]

    def _say(self, now, fault, finished):
        status = make(
            "ved_interfaces/ArmStatus",
            header(now),
            not fault and self.fault != "idle",
            False,
            fault,
            header(now).stamp,
        )
        self._bag.write(now, {topics.ARM_STATUS: status})
        if self.scored:
            fields = (now - START, ["grasp", MARKUP], np.array([True, False]), False, finished)
            self._bag.write(
                now, {topics.TASK_STATUS: make("ved_interfaces/TaskStatus", header(now), *fields)}
            )
        if round((now - START) / TICK) % 10 == 0:
            self._bag.flush()


@pytest.fixture(scope="module")
def healthy(rig, tmp_path_factory):
    return Rehearsal(rig).record(tmp_path_factory.mktemp("bags") / "run")


@pytest.mark.parametrize(
    ("fault", "cause", "verdict"),
    [
        ("camera", "camera_gap", "The camera sent no frames from 1.9 s on, so the arm was stopped"),
        ("depth", "depth_gap", "The camera sent no depth from 1.9 s on, so"),
        ("covered", "no_depth", "The depth image was blank from 2.0 s on, so"),
        ("arm", "arm_gap", "The arm reported no state from 2.0 s on, so"),
        ("clock", "clocks", "The camera's clock is 30.0 s behind the arm's, so"),
        ("canonicalizer", "canonicalizer_gap", "The canonicalizer gave no answer from 1.9 s on"),
        ("policy", "policy_gap", "The policy gave no answer from 1.9 s on, so"),
        ("slow", "slow", "The policy was too slow from 2.1 s on, so"),
        ("force", "guard", "The arm was stopped at 2.0 s. The contact force is 95 N; the limit"),
        ("frozen", "frozen", "The camera repeated one image from 2.0 s on, and the task failed."),
        ("blocked", "stuck", "The arm did not follow its chunks from 2.8 s on, and the task"),
    ],
)
def test_the_verdict_names_the_cause(fault, cause, verdict, rig, tmp_path):
    figures = diagnose_bag(Rehearsal(rig, fault).record(tmp_path / "run")).as_json()
    assert (figures["cause"], figures["verdict"][: len(verdict)]) == (cause, verdict)
    assert figures["outcome"] == "failed"


def test_a_sound_run_that_fails_is_the_policys_and_its_figures_are_those_made(healthy):
    report = diagnose_bag(healthy)
    figures = report.as_json()
    assert (figures["cause"], figures["problems"]) == ("policy", [])
    assert f"before '{MARKUP}'" in figures["verdict"]
    assert "<b id=name>" not in report.as_html()
    latency = {stage: round(ms["median"]) for stage, ms in figures["latency_ms"].items()}
    assert latency == {"camera": 20, "canonicalizer": 10, "policy": 45, "total": 75}
    rates = [figures["topics"][name]["rate_hz"] for name in ("/cloud", "/gripper/pose")]
    assert rates == pytest.approx([10, 20])
    assert figures["tracking_error_mm"]["max"] < 1


def test_a_run_with_no_score_is_not_called_a_failure(rig, tmp_path):
    figures = diagnose_bag(Rehearsal(rig, scored=False).record(tmp_path / "run")).as_json()
    assert (figures["outcome"], figures["verdict"]) == ("unknown", "The bag shows no fault.")


def test_the_policy_is_not_blamed_for_an_episode_that_nobody_started(rig, tmp_path):
    figures = diagnose_bag(Rehearsal(rig, "idle").record(tmp_path / "run")).as_json()
    assert (figures["cause"], figures["verdict"]) == ("idle", "No episode was started.")


def test_a_camera_that_was_bumped_is_found_by_the_mask(demonstrations, rig):
    path, pose = find_episodes(demonstrations)[0].path, rig.camera.base_from_camera
    assert diagnose_bag(path).as_json()["problems"] == []
    moved = pose.replace(position=np.add(pose.position, (0, 0.04, 0)).tolist())
    bumped = rig.replace(camera={"base_from_camera": moved.model_dump()})
    assert diagnose_bag(path, rig=bumped).as_json()["cause"] == "calibration"


def test_another_policy_differs_where_it_was_made_to(healthy, rig, tmp_path):
    home = Executor(rig, TICK, 0.8).kinematics.gripper_pose(np.array(rig.arm.home))
    (tmp_path / "rising.py").write_text(
        "import numpy as np\n"
        "class Rising:\n"
        "    sees = 'image'\n"
        "    def act(self, view):\n"
        f"        poses, now = np.array([{home.tolist()}] * 20), view.stamp - {START}\n"
        "        poses[:, 1, 3] += 0.04 * (now + 0.1 * np.arange(1, 21))\n"
        "        poses[:, 2, 3] += 0.05 * (now > 3.5)\n"
        "        return poses\n"
    )
    comparison = diagnose_bag(healthy, f"{tmp_path}/rising.py:Rising").as_json()["comparison"]
    assert comparison["differing"] == pytest.approx([4.0, 4.8, 5.6], abs=1e-3)
    assert comparison["distances_mm"] == pytest.approx([0] * 5 + [50] * 3, abs=0.01)


def test_a_rope_that_cannot_be_seen_is_the_executors_reason(tmp_path):
    frame = Frame(
        0,
        np.full((24, 32, 3), 99, np.uint8),
        np.ones((24, 32), np.uint16),
        Intrinsics(32, 24, 30, 30, 16, 12),
    )
    with EpisodeWriter(tmp_path / "run", load_rope_rig()) as bag:
        for now in START + 0.1 * np.arange(11):
            state = make(
                "ved_interfaces/RopeState", header(now), "No rope.", [], np.empty(0, bool), []
            )
            seen = messages.frame_messages(replace(frame, stamp=now))
            del seen[topics.DEPTH]
            bag.write(now, seen | {topics.ROPE_STATE: state})
        status = make(
            "diagnostic_msgs/DiagnosticStatus", 2, "rope_executor", "Stopped. No rope.", "", []
        )
        bag.write(
            now,
            {topics.DIAGNOSTICS: make("diagnostic_msgs/DiagnosticArray", header(now), [status])},
        )
    report = diagnose_bag(bag.path)
    figures = report.as_json()
    assert "1.0 s. The run ended here." in report.as_html()
    assert figures["verdict"] == "The rope's executor gave up at 1.0 s. No rope."
    assert figures["rope"]["frames_without_state"] == {"No rope.": 11}


def copy_of(bag, path, storage):
    """With no rig and no compression, as another recorder might have written it."""
    with Reader(bag) as reader, Writer(path, version=9, storage_plugin=storage) as writer:
        copies = {
            c.id: writer.add_connection(c.topic, c.msgtype, typestore=messages.TYPES)
            for c in reader.connections
        }
        for connection, time, data in reader.messages():
            writer.write(copies[connection.id], time, data)
    return path


@pytest.mark.parametrize("damage", ["cut", "zeroed", "cut sqlite"])
def test_a_truncated_bag_is_read_as_far_as_it_goes(damage, healthy, tmp_path):
    if "sqlite" in damage:
        file = copy_of(healthy, tmp_path / "run", StoragePlugin.SQLITE3) / "run.db3"
    else:
        file = shutil.copytree(healthy, tmp_path / "run") / "run.mcap"
    data, half = file.read_bytes(), file.stat().st_size // 2
    rest = bytes(30_000) + data[half + 30_000 :] if damage == "zeroed" else b""
    file.write_bytes(data[:half] + rest)
    report = diagnose_bag(file.parent)
    assert (report.figures["truncated"], report.figures["cause"]) == (True, None)
    assert 20 <= report.figures["frames"] <= 35
    assert report.verdict.headline.startswith("The bag is cut off at")
    assert "truncated" in report.as_html()


def test_a_bag_with_no_rig_is_diagnosed_but_not_compared(healthy, tmp_path):
    bag = copy_of(healthy, tmp_path / "run", StoragePlugin.SQLITE3)
    assert diagnose_bag(bag).as_json()["cause"] == "policy"
    with pytest.raises(ConfigError, match="pass --rig"):
        diagnose_bag(bag, "rotate_plate")


@pytest.mark.parametrize("name", ["talker_mcap", "talker_sqlite3"])
def test_a_bag_with_no_camera_lists_what_it_holds(name, reference_data):
    needs_and_holds = r"(?s)diagnosis needs a colour image.*/topic \(std_msgs/msg/String, 10 mess"
    with pytest.raises(DataError, match=needs_and_holds):
        diagnose_bag(reference_data / "bags" / name)


def test_the_command_needs_no_ros(healthy, tmp_path):
    code = (
        "import sys; ros = ['rclpy', 'ved_ros', 'ved_interfaces', 'ament_index_python'];"
        "sys.modules.update(dict.fromkeys(ros)); from ved_bringup.cli import main; main()"
    )
    command = [sys.executable, "-c", code, "diagnose", "bag", healthy, "--json"]
    printed = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert (printed.pop("out"), printed["cause"]) == ("run_report.html", "policy")
    assert printed == json.loads((tmp_path / "run_report.json").read_text())
    assert printed["tracking_error_mm"]["max"] < 1
