# The simulator's score for the present scene.
std_msgs/Header header

float64 elapsed
string[] stages
bool[] reached
bool success
# The task has succeeded, or its time is up.
bool finished
