"""Two arms drag a rope among cans, until each can grasp one of its ends."""

from launch import LaunchDescription
from ved_bringup.ros_launch import describe


def generate_launch_description() -> LaunchDescription:
    return describe("rope")
