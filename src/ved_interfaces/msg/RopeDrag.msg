# left or right.
string side
uint16 keypoint
geometry_msgs/Point pick
geometry_msgs/Point place
