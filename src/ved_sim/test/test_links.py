from contextlib import closing

import pytest

from ved_sim.simulation import Simulation
from ved_sim.stand_in.handle import private_address

rclpy = pytest.importorskip("rclpy", reason="ROS 2 is not set up")


def test_lockstep_awaits_an_answer_to_every_state_of_a_stand_in_but_the_first(rig):
    from ved_ros.node import Node
    from ved_sim.nodes.links import StandInLink

    sim = Simulation("rotate_plate", rig)
    sim.reset(0, 0, time=1.0)
    rclpy.init()
    node = Node("sim")
    try:
        with closing(StandInLink(node, "", sim.world, private_address())) as link:
            assert link.is_answered()
            sim.step({"": link.command()})
            assert not link.is_answered()
    finally:
        node.destroy_node()
        rclpy.shutdown()
