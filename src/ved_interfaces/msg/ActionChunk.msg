# Absolute gripper targets. The header has the stamp of the camera frame that they answer, and
# the frame base_link. A chunk with no targets says that the camera frame was unusable.
std_msgs/Header header

builtin_interfaces/Time[] times
geometry_msgs/Pose[] poses
float64[] widths

# Each pose is as good as itself turned half a turn about its z axis.
bool symmetric
