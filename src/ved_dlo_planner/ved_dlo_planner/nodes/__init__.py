"""ROS 2 nodes, which only convert, call the library and publish."""
