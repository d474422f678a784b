"""Run with `launch_test`: `ved operate` has the record launch write an episode."""

import atexit
import subprocess
import sys
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

import launch_testing
from ament_index_python import get_package_share_path
from launch.actions import IncludeLaunchDescription
from launch_testing.actions import ReadyToTest

from launch import LaunchDescription
from ved_core import topics
from ved_core.episode_folders import find_episodes

FOLDER = TemporaryDirectory()
atexit.register(FOLDER.cleanup)


def generate_test_description():
    file = get_package_share_path("ved_bringup") / "launch/record.launch.py"
    arguments = {"record": FOLDER.name, "rviz": "false"}
    return LaunchDescription(
        [IncludeLaunchDescription(str(file), launch_arguments=arguments.items()), ReadyToTest()]
    )


class TestWhileRunning(unittest.TestCase):
    def test_a_recording_holds_frames_and_the_arms_state(self):
        words = ("operate", "--wait", "300", "--time-limit", "3", "start", "wait")
        subprocess.run([sys.executable, "-m", "ved_bringup", *words], check=True, timeout=400)
        (episode,) = find_episodes(Path(FOLDER.name))
        episode.require(*topics.observed(gripper=True, joints=True))


@launch_testing.post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_every_node_ends_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
