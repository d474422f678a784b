"""Other people's ROS 2 bags, as episodes."""
