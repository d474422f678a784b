# What an arm's driver measures. Each state is answered by one DriverCommand.
std_msgs/Header header

float64[6] joints
float64 width
# The size of the net contact force, in newtons.
float64 force
