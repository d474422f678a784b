"""Run with `launch_test`: with no episodes, chunks flow and the arm stays where it is."""

import os
import unittest

import launch_testing
import numpy as np
import rclpy
from ament_index_python import get_package_share_path
from launch.actions import IncludeLaunchDescription
from launch_testing.actions import ReadyToTest

from launch import LaunchDescription
from ved_bringup.graph.spec import environment
from ved_core import topics
from ved_ros.node import Node


def generate_test_description():
    file = get_package_share_path("ved_bringup") / "launch/policy.launch.py"
    arguments = {"episodes": "0", "rviz": "false"}
    return LaunchDescription(
        [IncludeLaunchDescription(str(file), launch_arguments=arguments.items()), ReadyToTest()]
    )


class TestWhileRunning(unittest.TestCase):
    def test_chunks_flow_and_nothing_moves(self):
        os.environ.update(environment("localhost"))
        rclpy.init()
        self.addCleanup(rclpy.shutdown)
        node, chunks, states = Node("watcher"), [], []
        node.subscribe(topics.ACTION_CHUNK, chunks.append)
        node.subscribe(topics.DRIVER_STATE, states.append)
        node.wait_for(lambda: len(chunks) > 30, 300, "chunks")
        assert len(chunks[-1].poses) == 20
        np.testing.assert_allclose(states[-1].joints, states[0].joints, atol=1e-4)


@launch_testing.post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_every_node_ends_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
