"""Records demonstrations: of a hand with arm:=none, or of the robot in freedrive."""

from launch import LaunchDescription
from ved_bringup.ros_launch import describe


def generate_launch_description() -> LaunchDescription:
    return describe("record")
