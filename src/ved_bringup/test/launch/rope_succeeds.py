"""Run with `launch_test`: the rope comes into reach, and every node ends cleanly."""

import unittest

import launch_testing
from ament_index_python import get_package_share_path
from launch.actions import IncludeLaunchDescription
from launch_testing.actions import ReadyToTest

from launch import LaunchDescription


def generate_test_description():
    file = get_package_share_path("ved_bringup") / "launch/rope.launch.py"
    include = IncludeLaunchDescription(str(file), launch_arguments={"rviz": "false"}.items())
    return LaunchDescription([include, ReadyToTest()])


class TestWhileRunning(unittest.TestCase):
    def test_the_episode_succeeds(self, proc_output):
        proc_output.assertWaitFor("Episode 0: success", timeout=300, stream="stdout")
        proc_output.assertWaitFor("1 of 1 episodes succeeded", timeout=60, stream="stdout")


@launch_testing.post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_every_node_ends_cleanly(self, proc_info):
        assert len(proc_info.process_names()) == 7
        launch_testing.asserts.assertExitCodes(proc_info)
