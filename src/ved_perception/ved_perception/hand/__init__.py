"""From a hand's landmarks to a demonstration that a gripper can follow."""
