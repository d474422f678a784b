"""A UR controller and a Robotiq gripper that speak the real protocols, on loopback only."""
