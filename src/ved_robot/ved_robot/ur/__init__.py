"""The driver of a real UR arm and its Robotiq gripper."""
