"""`ved operate` and whole launches, with UR arms at loopback addresses."""

import os
import pty
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from ved_core import messages, topics
from ved_core.episodes import Episode
from ved_core.rig import SIMULATED_RIG
from ved_core.rope_rig import SIMULATED_ROPE_RIG
from ved_sim.stand_in.handle import private_address

pytest.importorskip("rclpy", reason="ROS 2 is not set up")
pytest.importorskip("rtde_control", reason="the ur extra is not installed")
pytestmark = pytest.mark.realtime


def read_until(descriptor, pattern):
    text, end = "", time.monotonic() + 200
    while not (found := re.search(pattern, text)):
        assert select.select([descriptor], [], [], max(0, end - time.monotonic()))[0], text
        text += (part := os.read(descriptor, 4096).decode())
        assert part, text
    return found


def test_a_ur_arm_turns_the_plate_on_loopback_alone_and_stops_at_ctrl_c(ved, watcher):
    arguments = ("arm:=ur", f"robot_ip:={private_address()}", f"rig:={SIMULATED_RIG}")
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "start_new_session": True}
    with ved.start("launch", "policy", *arguments, "episodes:=5", **options) as launch:
        try:
            assert read_until(launch.stdout.fileno(), r"Episode 0: (\w+)\W")[1] == "success"
            processes = psutil.Process(launch.pid).children(recursive=True)
            sockets = [socket for process in processes for socket in process.net_connections()]
            wait_until_an_episode_starts(watcher)
        finally:
            os.killpg(launch.pid, signal.SIGINT)
        output = launch.communicate(timeout=60)[0].decode()
    assert "Stopped. The launch was interrupted" in output
    assert not re.search("Traceback|watchdog|Reconnecting", output), output
    assert {socket.laddr.ip.split(".")[0] for socket in sockets} == {"127"}
    alive = psutil.wait_procs(processes, timeout=10)[1]
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


@pytest.fixture
def watcher():
    import rclpy

    from ved_ros.node import Node

    rclpy.init()
    node = Node("watcher")
    yield node
    node.destroy_node()
    rclpy.shutdown()


def wait_until_an_episode_starts(node):
    # A new subscriber is first given old statuses, which may be those of the last episode.
    running = []
    node.subscribe(topics.ARM_STATUS, lambda status: running.append(status.running))
    node.wait_for(lambda: running[-2:] == [False, True], 300, "an episode")


class TestRecordingTwoArms:
    @pytest.fixture(scope="class")
    @classmethod
    def folder(cls, ved, tmp_path_factory):
        folder = tmp_path_factory.mktemp("taught")
        addresses = [f"{side}_ip:={private_address()}" for side in ("left", "right")]
        arguments = ("arm:=ur", *addresses, f"rig:={SIMULATED_ROPE_RIG}", f"record:={folder}")
        with ved.start("launch", "record", *arguments) as launch:
            try:
                yield folder
            finally:
                launch.terminate()

    def test_keys_record_in_freedrive_work_the_grippers_and_keep_or_discard(self, folder, ved):
        keyboard, terminal = pty.openpty()
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        with ved.start("operate", "--wait", 300, **ends) as console:
            os.close(terminal)

            def press(key, expected):
                os.write(keyboard, key.encode())
                return read_until(keyboard, expected)

            try:
                press("", "q quit")
                press("s", "start: done")
                press("h", "in freedrive")
                press("c", "close: done")
                kept = Path(press(" ", r"Kept (\S+)\s[\s\S]*stop: done")[1])
                press("s", "start: done")
                press("d", "y/n")
                press("y", "discard: done")
                os.write(keyboard, b"q")
                assert console.wait(60) == 0
            finally:
                console.kill()
                os.close(keyboard)
        assert [path.name for path in folder.glob("episode_*")] == [kept.name]
        episode = Episode(kept)
        assert episode.count(topics.DEPTH) > 0
        for side in ("left", "right"):
            assert episode.count(topics.JOINT_STATES.of(side)) > 0
            asked = [m for _, m in episode.messages([topics.WIDTH_COMMAND.of(side)])]
            assert messages.width_of(asked[-1]) == 0

    def test_words_name_a_fault_reset_it_and_end_a_run_at_its_time_limit(self, folder, ved):
        words = ("--wait", 300, "fault:protective_stop:right", "start")
        assert "protective stop" in ved("operate", *words, status=2).stderr
        words = ("--time-limit", 0.5, "fault:clear", "reset", "home", "open", "start")
        assert "The run ended" in ved("operate", *words).stdout


def test_operate_names_a_wrong_word_and_a_missing_graph(ved):
    assert "There is no 'jump'" in ved("operate", "jump", status=2).stderr
    assert "No arm or recorder was found" in ved("operate", "--wait", 1, "home", status=2).stderr
