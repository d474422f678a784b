"""RealSense cameras and their files, through pyrealsense2."""
