"""A bag goes through the live graph into rviz. No arm is started."""

from launch import LaunchDescription
from ved_bringup.ros_launch import describe


def generate_launch_description() -> LaunchDescription:
    return describe("replay")
