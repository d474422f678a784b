# What an arm's driver should reach by its next state. The stamp is that of the state answered.
std_msgs/Header header

# If false, the arm stops where it is and keeps its grip, and the targets mean nothing.
bool move
float64[6] joints
float64 width
# Freedrive: a person moves the arm, and only the width is a target.
bool free
