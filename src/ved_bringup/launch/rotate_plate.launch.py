"""The simulated Rotate Plate task under its shipped model, with a bag and a video."""

from launch import LaunchDescription
from ved_bringup.ros_launch import describe


def generate_launch_description() -> LaunchDescription:
    return describe("rotate_plate")
