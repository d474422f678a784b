"""Run with `launch_test`: a bag's frames give chunks, with no arm, and every node ends cleanly."""

import atexit
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

import launch_testing
from ament_index_python import get_package_share_path
from launch.actions import IncludeLaunchDescription
from launch_testing.actions import ReadyToTest

from launch import LaunchDescription
from ved_core.episodes import EpisodeWriter
from ved_core.rig import load_rig
from ved_sim.simulation import Simulation


def write_bag(path):
    sim = Simulation("rotate_plate", load_rig())
    sim.reset(0, 0)
    with EpisodeWriter(path, sim.rig) as bag:
        for _ in range(10):
            if sim.frame_due:
                bag.write_observation(sim.observe())
            sim.step({"": None})
    return path


def generate_test_description():
    atexit.register((folder := TemporaryDirectory()).cleanup)
    file = get_package_share_path("ved_bringup") / "launch/replay.launch.py"
    arguments = {"bag": str(write_bag(Path(folder.name, "bag"))), "offset": "0.2", "rviz": "false"}
    return LaunchDescription(
        [IncludeLaunchDescription(str(file), launch_arguments=arguments.items()), ReadyToTest()]
    )


class TestWhileRunning(unittest.TestCase):
    def test_each_frame_after_the_offset_gives_a_chunk(self, proc_output):
        expected = "3 of the bag's 3 frames gave a chunk"
        proc_output.assertWaitFor(expected, timeout=300, stream="stdout")


@launch_testing.post_shutdown_test()
class TestAfterShutdown(unittest.TestCase):
    def test_every_node_ends_cleanly(self, proc_info):
        assert len(proc_info.process_names()) == 3
        launch_testing.asserts.assertExitCodes(proc_info)
