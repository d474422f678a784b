"""A policy on any simulated task, a bag, or someone else's camera topics."""

from launch import LaunchDescription
from ved_bringup.ros_launch import describe


def generate_launch_description() -> LaunchDescription:
    return describe("policy")
