# What one camera frame shows, on the table. The header has that frame's stamp, and base_link.
std_msgs/Header header

# Why the frame gives no state, or empty. With a problem, the arrays are empty.
string problem
# Evenly spaced from either end to the other.
geometry_msgs/Point[] keypoints
# False for a keypoint that is hidden or out of the image, and so was inferred.
bool[] seen
geometry_msgs/Point[] cans
